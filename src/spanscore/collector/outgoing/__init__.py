"""Scored traces on their way out as OTLP: to another back end, or to a file."""
