"""What the evaluators of tool calls share."""
