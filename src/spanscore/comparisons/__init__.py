"""Summaries of offline runs, and the differences between two."""
