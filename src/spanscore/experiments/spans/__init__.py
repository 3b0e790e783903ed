"""Gives each row a trace, and collects the spans that the agent emits into it."""
