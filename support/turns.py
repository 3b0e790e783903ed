"""Labelled conversations, replayed as a tracer would record them: one trace for each turn.

The sets in data/turns/ are model-written and model-labelled. Their README has the format.
"""

import asyncio
import json
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from spanscore.evaluators.cases import Cases
from spanscore.evaluators.registry import DEFAULTS
from spanscore.evaluators.rules import ScoreSettings, build_rules
from spanscore.evaluators.runner import run
from spanscore.traces.model import Message, Span, Trace
from spanscore.traces.outcomes import Score
from spanscore.traces.tool_kinds import ToolKinds
from support.spans import KIND

SETS = sorted((Path(__file__).with_name("data") / "turns").glob("*.jsonl"))
# The last set is for measuring only: no rule, word list or weight may be fitted to it.
*TUNED, FRESH = SETS


class LabelledTurn(NamedTuple):
    id: str
    trace: Trace
    # The kind of fault, or None for a healthy turn.
    kind: str | None
    why: str
    # Whether the user's next message objects. None for a conversation's last turn.
    objected: bool | None


def labelled_turns(*paths):
    found = []
    for line in (line for path in paths for line in path.read_text("utf-8").splitlines()):
        conversation = json.loads(line)
        labels = conversation["turns"]
        objections = [label["user_objects"] for label in labels[1:]] + [None]
        turns = zip(replay(conversation), labels, objections, strict=True)
        for at, (trace, label, objected) in enumerate(turns, 1):
            name = f"{conversation['id']}.{at}"
            found.append(LabelledTurn(name, trace, label["kind"], label["why"], objected))
    return found


def replay(conversation):
    """A model span's id is the position of its message, and the root's that of the last one."""
    messages, traces = conversation["messages"], []
    starts = [at for at, message in enumerate(messages) if message["role"] == "user"]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        if steps := [at for at in range(start, end) if messages[at]["role"] == "assistant"]:
            traces.append(_trace(conversation, start, steps))
    for trace, following in pairwise(traces):
        said = {"user": following.input, "assistant": following.output}
        trace.next_messages = [Message(role, text) for role, text in said.items() if text]
    return traces


def failures(rules, traces):
    """For each trace, its scores that did not pass, as (rule's name, case, score)."""

    async def of(trace):
        cases = Cases(trace)
        work = [(rule, case) for rule in rules for case in cases.on(rule.scope)]
        found = [(rule.name, case, await run(rule.evaluator, case)) for rule, case in work]
        return [each for each in found if isinstance(each[2], Score) and not each[2].passed]

    async def of_all():
        return await asyncio.gather(*map(of, traces))

    return asyncio.run(of_all())


def _trace(conversation, start, steps):
    messages, last = conversation["messages"], conversation["messages"][steps[-1]]
    whole = {KIND: "AGENT", "input.value": messages[start]["content"]}
    if not last.get("tool_calls"):
        whole["output.value"] = last["content"] or ""
    spans = [_span(f"{steps[-1]}.root", None, start, len(messages), whole)]
    for at in steps:
        model = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": messages[:at],
            "gen_ai.output.messages": [messages[at]],
            "gen_ai.tool.definitions": conversation["tools"],
        }
        spans.append(_span(str(at), spans[0], at, at, model))
        calls = zip(messages[at].get("tool_calls") or (), messages[at + 1 :], strict=False)
        for place, (call, result) in enumerate(calls, at + 1):
            values = {
                "input.value": call["function"]["arguments"],
                "output.value": result["content"],
            }
            tool = {KIND: "TOOL", "tool.name": call["function"]["name"], "tool.id": call["id"]}
            spans.append(_span(f"{at}.{place}", spans[0], place, place, tool | values))
            if result.get("raised"):
                spans[-1].status, spans[-1].status_message = "error", result["content"][-200:]
    return ToolKinds().assemble(spans)


def _span(span_id, parent, first, last, attributes):
    times = {"start_ns": 2 * first, "end_ns": 2 * last + 1}
    return Span("trace", span_id, parent and parent.span_id, attributes=attributes, **times)


def default_rules(models):
    return build_rules(
        [ScoreSettings(name=name) for name in DEFAULTS], models, None, [], ToolKinds()
    )
