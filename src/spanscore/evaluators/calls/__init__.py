"""What the evaluators of tool calls share: schemas, matchers, pairing and a tool's effect."""
