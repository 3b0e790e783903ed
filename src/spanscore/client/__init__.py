"""Reaches a database through its file, or through the server that holds it."""
