"""The lists of traces, and one trace's page."""
