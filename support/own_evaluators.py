"""Evaluators as a user would write them, for rules to name."""

import asyncio
import json
from pathlib import Path

AS_TOLD = {
    "name": "told",
    "evaluator": "support.own_evaluators:as_told",
    "ignore_faults": ["curt"],
    "filter": {"told": True},
}
KINDS = {"name": "kinds", "evaluator": "support.own_evaluators:kinds", "filter": {"kinds": True}}
TOOLS = {
    "search": ["shipping_status"],
    "not_search": ["search_docs"],
    "writes": ["order_status"],
    "reads": ["cancel"],
}
OBJECTS = {"name": "objects", "evaluator": "support.own_evaluators:objects"}
WAITS = {"name": "waits", "evaluator": "support.own_evaluators:waits", "filter": {"waits": True}}
WHOLE = {
    "name": "whole",
    "evaluator": "support.own_evaluators:whole",
    "on": "conversation",
    "filter": {"whole": True},
}


def as_told(output):
    """The agent's answer is the verdict, in JSON."""
    return json.loads(output)


def objects(next_messages):
    said = " / ".join(message.text for message in next_messages)
    return {"score": not said.startswith("No"), "explanation": said}


def kinds(tool_calls, tools, documents):
    found = {
        "calls": {call.name: call.writes for call in tool_calls},
        "tools": {tool.name: tool.writes for tool in tools},
        "documents": [document.content for document in documents],
    }
    return {"score": 1, "explanation": json.dumps(found)}


async def waits(input):
    """The question is a path, and it passes once that exists."""
    while not Path(input).exists():
        await asyncio.sleep(0.01)
    return True


def whole(input, messages, tool_calls=()):
    said = [f"{m.role}: {m.text or m.tool_calls[0].name}" for m in messages]
    return {"score": len(tool_calls), "explanation": json.dumps([input, *said])}
