"""Scores that are learned from labels."""
