"""OTLP in files."""
