"""The SQL of exports and forwarding."""
