"""The HTTP port: OTLP and the API."""
