"""What monitors, metrics, `tail` and `report` read and write."""
