"""The SQL of issues and dismissals. The views are in `views/4_issues.sql`."""
