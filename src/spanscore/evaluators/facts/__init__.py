"""Compares what an answer states with what a reference states, without a model."""
