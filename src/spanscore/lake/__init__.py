"""A Parquet lake that several collectors share, and Trino over it."""
