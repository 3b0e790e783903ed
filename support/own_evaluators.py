"""Evaluators as a user would write them, for rules to name."""

import json


def as_told(output):
    """The agent's answer is the verdict, in JSON."""
    return json.loads(output)
