"""The pages on which people label traces, and check scores against their labels."""
