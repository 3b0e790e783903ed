"""The server's life cycle, its HTTP routes, and the guard in front of them."""
