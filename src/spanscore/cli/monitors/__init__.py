"""The output of `spanscore tail` and `spanscore report`."""
