"""Takes data out: as files, rows or data frames."""
