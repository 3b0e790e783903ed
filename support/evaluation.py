"""Runs an evaluator on one case, as the collector would."""

import asyncio
import json
from itertools import cycle

from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.registry import DEFAULTS, builtin
from spanscore.evaluators.runner import run
from support.turns import replay


def outcome(evaluator, **fields):
    return asyncio.run(run(evaluator, Case(**fields)))


def on_calls(evaluator):
    """For an evaluator of a router's step."""

    def evaluate(tool_calls, target=None, tools=None, **fields):
        return outcome(evaluator, tool_calls=tool_calls, target=target, tools=tools, **fields)

    return evaluate


def last_turn(*steps, prompt="Be brief.", tools=()):
    """The last trace of a conversation, which `steps` tells from the user's first message."""
    return conversation(*steps, prompt=prompt, tools=tools)[-1]


def conversation(*steps, prompt="Be brief.", tools=()):
    """Texts alternate between user and agent. A call is (name, arguments, result)."""
    messages, roles = [{"role": "system", "content": prompt}], cycle(("user", "assistant"))
    for at, step in enumerate(steps):
        if isinstance(step, str):
            messages.append({"role": next(roles), "content": step})
            continue
        name, arguments, result = step
        call = {"id": str(at), "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "tool", "tool_call_id": str(at), "content": content})
    names = dict.fromkeys([*tools, *(step[0] for step in steps if not isinstance(step, str))])
    offered = [{"type": "function", "function": {"name": name}} for name in names]
    return replay({"messages": messages, "tools": offered})


def outcome_of(name, trace, **options):
    """That of a default evaluator on the trace's last case."""
    case = Cases(trace).on(DEFAULTS[name].scope)[-1]
    return asyncio.run(run(builtin(name, **options), case))
