"""Receives OTLP, stores it, and has it scored."""
