"""What sets an issue's traces apart, and the kinds of request that lead to it."""
