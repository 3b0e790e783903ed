"""An agent whose company allows no refund of $200 or more, which no general rule can know."""

import json

from support.spans import agent, id_of, llm, tool, trace

THINGS = ("lamp", "desk", "kettle", "rug")
RULE = '[[score]]\nname = "policy"\nevaluator = "learned"\non = "router"\n'


def refund(number, amount, session=None):
    """Its spans are the step that calls, the tool, the reply, and the root."""
    question, answer = f"Please refund my {THINGS[number % 4]}.", "The refund is on its way."
    call = {"name": "refund", "arguments": {"amount": amount}}
    return trace(
        agent(question, answer) | {"session.id": session or f"session-{number}"},
        llm(call, question=question, tools=[]),
        tool(call, json.dumps({"ok": True})),
        llm(question=question, tools=[], text=answer),
    )


def refunds(count):
    """Each trace with whether it keeps to the policy. A third do not."""
    amounts = [(250, 35, 80, 900, 120, 15, 400, 60, 150)[n % 9] for n in range(count)]
    return [(refund(n, amount), amount < 200) for n, amount in enumerate(amounts)]


def step_labels(labelled, name="policy"):
    own = {"name": name, "author": "ann"}
    return [
        own
        | {"trace_id": id_of(spans), "span_id": spans[0].span_id.hex(), "passed": passed}
        | {"label": "pass" if passed else "fail"}
        for spans, passed in labelled
    ]
