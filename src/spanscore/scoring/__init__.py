"""Assembles and scores stored traces, in worker processes."""
