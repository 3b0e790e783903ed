"""The output of `spanscore agreement` and `spanscore queue`."""
