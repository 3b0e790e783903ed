"""The SQL of retention, deletion and backups."""
