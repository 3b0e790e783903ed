"""People's labels, and how well scores agree with them."""
