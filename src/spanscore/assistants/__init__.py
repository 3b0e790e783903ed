"""The MCP server, through which a coding assistant reads what went wrong."""
