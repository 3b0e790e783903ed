"""Runs users' SQL, read-only and within limits."""
