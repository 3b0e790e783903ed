"""The example agent that `spanscore demo` runs."""
