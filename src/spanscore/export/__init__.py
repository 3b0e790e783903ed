"""Takes scored traces out: to files, or to another OTLP back end."""
