"""The evaluators' one toolkit for words and values, in any script."""
