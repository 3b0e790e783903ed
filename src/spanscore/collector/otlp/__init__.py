"""OTLP bytes in, rows out. Nothing here knows of a transport or of the database."""
