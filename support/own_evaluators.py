"""Evaluators as a user would write them, for rules to name."""

import json

AS_TOLD = {
    "name": "told",
    "evaluator": "support.own_evaluators:as_told",
    "ignore_faults": ["curt"],
    "filter": {"told": True},
}
OBJECTS = {"name": "objects", "evaluator": "support.own_evaluators:objects"}


def as_told(output):
    """The agent's answer is the verdict, in JSON."""
    return json.loads(output)


def objects(next_messages):
    said = " / ".join(message.text for message in next_messages)
    return {"score": not said.startswith("No"), "explanation": said}
