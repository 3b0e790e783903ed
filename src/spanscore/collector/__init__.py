"""Receives OTLP over HTTP, over gRPC and from files, and hands it to the writer."""
