"""`spanscore.toml`: a module for each table, and the file's reader."""
