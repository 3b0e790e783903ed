"""Steps of small agents with tersely described tools, labelled by a model."""

import json
import re
import tomllib
from pathlib import Path

from benchmarks.agreement.measuring import Row

FITTED = Path(__file__).with_name("everyday.toml")
UNFITTED = Path(__file__).with_name("everyday_unfitted.toml")
CONVERSATIONS = Path(__file__).with_name("everyday_conversations.toml")


def everyday_rows(path: Path = FITTED) -> list[Row]:
    """In the form of the rows of tool_calls.jsonl."""
    return [
        {
            "id": f"{name}/{turns[-1]}",
            "messages": _messages(agent.get("prompt"), turns),
            "tools": [{"function": _tool(*tool)} for tool in agent["tools"]],
            "choice_correct": verdict != "wrong",
            "arguments_correct": verdict == "right",
            **_step(step),
        }
        for name, agent in tomllib.loads(path.read_text(encoding="utf-8")).items()
        for verdict in ("right", "wrong", "wrong_arguments")
        for *turns, step in agent.get(verdict, ())
    ]


def _messages(prompt: str | None, turns: list[str]) -> list[Row]:
    """Every other turn is the agent's, and what follows a call is its result."""
    messages: list[Row] = [{"role": "system", "content": prompt}] if prompt else []
    calls: list[Row] = []
    for at, turn in enumerate(turns):
        if at % 2:
            calls = [{"id": str(at), "function": call} for call in _step(turn)["calls"]]
            messages += [
                {"role": "assistant", "content": "" if calls else turn, "tool_calls": calls}
            ]
        elif calls:
            messages += [{"role": "tool", "content": turn, "tool_call_id": calls[0]["id"]}]
        else:
            messages += [{"role": "user", "content": turn}]
    return messages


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
