"""A support agent whose router is a few rules, with the faults that such rules have."""

import re
from collections.abc import Callable
from typing import Any

import spanscore
from spanscore.demo import shop

TOOLS: dict[str, Callable[..., Any]] = {
    "order_status": shop.order_status,
    "shipping_status": shop.shipping_status,
    "cancel_order": shop.cancel_order,
    "search_policies": shop.search_policies,
}

# Some questions come with ground truth, as in a test. The others are like live traffic.
QUESTIONS: dict[str, dict[str, Any]] = {
    "What is the status of my order 1234?": {
        "tool_calls": [{"name": "order_status", "arguments": {"order_number": "1234"}}],
        "answer": "Order 1234 has shipped.",
    },
    "When will parcel 1Z999AA10123456784 arrive?": {},
    "My order number is 1234. When will the parcel arrive?": {},
    "Don't cancel order 5678, just tell me its status.": {
        "tool_calls": [{"name": "order_status", "arguments": {"order_number": "5678"}}],
    },
    "Please cancel order 1234.": {},
    "How long do I have to return an item?": {
        "answer": "Items can be returned within 30 days of delivery.",
    },
    "Do gift cards expire?": {},
    "Can you fix my broken headphones for free?": {
        "answer": "Electronics have a two-year warranty.",
        "documents": ["warranty"],
    },
}


@spanscore.router(tools=list(TOOLS.values()))
def route(question: str) -> tuple[str, dict[str, str]]:
    text = question.lower()
    identifier = re.search(r"\b\d[0-9A-Z]{3,}\b", question)
    if identifier is None:
        return "search_policies", {"query": question}
    if "cancel" in text:
        return "cancel_order", {"order_number": identifier[0]}
    if "arrive" in text:
        return "shipping_status", {"tracking_id": identifier[0]}
    return "order_status", {"order_number": identifier[0]}


@spanscore.agent
def support_agent(question: str) -> str:
    spanscore.expect(**QUESTIONS.get(question, {}))
    return carry_out(*route(question))


def carry_out(name: str, arguments: dict[str, str]) -> str:
    result = TOOLS[name](**arguments)
    if name == "search_policies":
        return str(result[0])
    if name == "cancel_order":
        return f"I've cancelled order {arguments['order_number']}."
    if "error" in result:
        return "Sorry, I could not find that."
    if name == "shipping_status":
        return f"Your parcel is {result['status']} and arrives on {result['arrives']}."
    return f"Order {arguments['order_number']} is {result['status']}."
