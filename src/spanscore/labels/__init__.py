"""People's labels, and what they say about the evaluators."""
