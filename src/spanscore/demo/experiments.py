"""The example agent on a small dataset, before and after its router is revised."""

import re
from typing import Any

import spanscore
from spanscore.demo import agent, shop

_PARCEL = "1Z999AA10123456784"
_ARRIVES = "Your parcel is in transit and arrives on Friday."
_EVALUATORS = ["function_choice", "parameter_extraction", "answer_correctness"]


def _row(question: str, answer: str, tool: str, **arguments: Any) -> dict[str, Any]:
    call = {"name": tool, "arguments": arguments or {"query": {"$any": True}}}
    return {"data": question, "target": answer, "expected": {"tool_calls": [call]}}


def _status(question: str, number: str) -> dict[str, Any]:
    answer = f"Order {number} is {shop.ORDERS[number]['status']}."
    return _row(question, answer, "order_status", order_number=number)


DATA = [
    _status("Where is order 1234?", "1234"),
    _status("Has order 5678 left the warehouse?", "5678"),
    _status("Don't cancel order 5678, I only want its status.", "5678"),
    _status("No need to cancel 1234. What is its status?", "1234"),
    _row("Cancel order 5678.", "Order 5678 is cancelled.", "cancel_order", order_number="5678"),
    _row(
        "I don't want it any more, so cancel order 5678.",
        "Order 5678 is cancelled.",
        "cancel_order",
        order_number="5678",
    ),
    _row(f"When does {_PARCEL} arrive?", _ARRIVES, "shipping_status", tracking_id=_PARCEL),
    _row(f"Where is parcel {_PARCEL}?", _ARRIVES, "shipping_status", tracking_id=_PARCEL),
    _row(f"Track {_PARCEL} for me.", _ARRIVES, "shipping_status", tracking_id=_PARCEL),
    _row("When will order 1234 arrive?", _ARRIVES, "shipping_status", tracking_id=_PARCEL),
    _row("Can I return an item?", "Within 30 days of delivery.", "search_policies"),
    _row("How long does standard shipping take?", "3 to 5 business days.", "search_policies"),
]


@spanscore.router(tools=list(agent.TOOLS.values()), name="route")
def revised_route(question: str) -> tuple[str, dict[str, str]]:
    """It knows a tracking id by its form. It also heeds a "don't", once too often."""
    text = question.lower()
    if parcel := re.search(r"\b1Z[0-9A-Z]{16}\b", question):
        return "shipping_status", {"tracking_id": parcel[0]}
    if not (order := re.search(r"\b\d{4}\b", question)):
        return "search_policies", {"query": question}
    if "arrive" in text and (tracking_id := shop.ORDERS.get(order[0], {}).get("tracking_id")):
        return "shipping_status", {"tracking_id": tracking_id}
    if "cancel" in text and not re.search("don't|no need", text):
        return "cancel_order", {"order_number": order[0]}
    return "order_status", {"order_number": order[0]}


@spanscore.agent(name="support_agent")
def revised_agent(question: str) -> str:
    return agent.carry_out(*revised_route(question))


def run_experiments(url: str) -> None:
    versions = {"first router": agent.support_agent, "revised router": revised_agent}
    for name, executor in versions.items():
        spanscore.evaluate(DATA, executor, _EVALUATORS, name, "support-agent", url=url)
