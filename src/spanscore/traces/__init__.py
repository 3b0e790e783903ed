"""Spans, assembled traces and outcomes. Nothing here does I/O."""
