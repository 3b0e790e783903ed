"""What keeps a database in order for months: retention, deletion, compaction and backups."""
