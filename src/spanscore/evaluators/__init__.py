"""Evaluators: plain functions whose parameter names pick fields of a `Case`."""
