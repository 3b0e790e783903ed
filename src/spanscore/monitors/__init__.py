"""Watches live scores, and alerts when they fall."""
