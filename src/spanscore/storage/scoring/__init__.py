"""The SQL of the scoring loop."""
