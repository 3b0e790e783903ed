"""The SQL of people's labels and annotation queues."""
