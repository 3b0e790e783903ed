"""The lake's SQL: its table and views, and how its Parquet files are written and read."""
