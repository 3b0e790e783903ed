"""The work behind `spanscore eval` and `spanscore compare`."""
