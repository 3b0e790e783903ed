"""Helpers that know nothing of traces or scores."""
