"""Steps of small agents with tersely described tools, labelled by a model."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from spanscore.evaluators.case import Case
from spanscore.traces.model import Message, Tool, ToolCall

Row = dict[str, Any]
FITTED = Path(__file__).with_name("data") / "everyday.toml"
UNFITTED = Path(__file__).with_name("data") / "everyday_unfitted.toml"
CONVERSATIONS = Path(__file__).with_name("data") / "everyday_conversations.toml"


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


def case_of(row: Row, with_truth: bool = False) -> Case:
    messages = [chat_message(message) for message in row["messages"]]
    return Case(
        input=[message.text for message in messages if message.role == "user"][-1],
        output=row.get("reply") or (None if row["calls"] else "Here you go."),
        target=row["expected"] if with_truth else None,
        messages=messages,
        tools=[Tool(**tool["function"]) for tool in row["tools"]],
        tool_calls=[tool_call(call) for call in row["calls"]],
    )


def tool_call(call: Row, call_id: str | None = None) -> ToolCall:
    given = call["arguments"]
    return ToolCall(call["name"], json.loads(given) if isinstance(given, str) else given, call_id)


def chat_message(message: Row) -> Message:
    calls = [
        tool_call(call["function"], call.get("id")) for call in message.get("tool_calls") or []
    ]
    return Message(
        message["role"], message.get("content") or "", calls, message.get("tool_call_id")
    )
