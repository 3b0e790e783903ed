"""The rules by which `groundedness` sets a reply against its evidence."""
