"""The open database, and the parts that run on it."""
