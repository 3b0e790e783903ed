"""The list of issues, one issue, and the forms that dismiss failures."""
