"""Traces in files: OTLP, and other tools' exports."""
