"""Finds what an answer claims and what the evidence holds, for `groundedness`."""
