"""DuckDB behind the public views. All SQL lives here."""
