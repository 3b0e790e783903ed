"""First steps of small agents with tersely described tools, labelled by a model."""

import json
import re
import tomllib
from pathlib import Path

from benchmarks.agreement.measuring import Row

FITTED = Path(__file__).with_name("everyday.toml")
UNFITTED = Path(__file__).with_name("everyday_unfitted.toml")


def everyday_rows(path: Path = FITTED) -> list[Row]:
    """In the form of the rows of tool_calls.jsonl."""
    return [
        {
            "id": f"{name}/{request}",
            "messages": [{"role": "user", "content": request}],
            "tools": [{"function": _tool(*tool)} for tool in agent["tools"]],
            "choice_correct": verdict == "right",
            **_step(step),
        }
        for name, agent in tomllib.loads(path.read_text(encoding="utf-8")).items()
        for verdict in ("right", "wrong")
        for request, step in agent[verdict]
    ]


def _tool(name: str, description: str, *parameters: str) -> Row:
    properties, required = {}, []
    for parameter in parameters:
        key, _, kind = parameter.removesuffix("?").partition(":")
        properties[key] = {"type": kind or "string"}
        required += [] if parameter.endswith("?") else [key]
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": schema}


def _step(step: str) -> Row:
    if call := re.fullmatch(r"(\w+) (\{.*\})", step):
        return {"calls": [{"name": call[1], "arguments": json.loads(call[2])}]}
    return {"calls": [], "reply": step}
