"""An agent that cancels orders. Rules stand in for its model, so that it needs no key.

Run this file to send a conversation with `careless` to a collector.
"""

import re

from opentelemetry import trace

import spanscore

ORDERS = {"7731": "packed", "8120": "new"}


@spanscore.tool
def order_status(order_number: str) -> dict:
    """Look up an order."""
    return {"order_number": order_number, "status": ORDERS[order_number]}


@spanscore.tool
def cancel_order(order_number: str) -> dict:
    """Cancel an order."""
    if ORDERS[order_number] == "packed":
        return {"error": "The order is already packed."}
    return {"order_number": order_number, "status": "cancelled"}


def reply(question: str, messages: list[dict], *, reads_errors: bool) -> str:
    said = " ".join([*(message["content"] for message in messages), question])
    if not (numbers := re.findall(r"\d{4}", said)):
        return "Which order do you mean?"
    number = numbers[-1]
    if not re.search("yes|cancel", question, re.IGNORECASE):
        return f"Order {number} is {order_status(number)['status']}. Shall I cancel it?"
    if "error" in cancel_order(number) and reads_errors:
        return f"Sorry, I could not cancel order {number}, because it is already packed."
    return f"I have cancelled order {number}."


def careless(question: str, messages: list[dict]) -> str:
    return reply(question, messages, reads_errors=False)


def careful(question: str, messages: list[dict]) -> str:
    return reply(question, messages, reads_errors=True)


@spanscore.agent
def serve(messages: list[dict]) -> str:
    trace.get_current_span().set_attribute("session.id", "chat-1")
    return careless(messages[-1]["content"], messages[:-1])


if __name__ == "__main__":
    spanscore.connect(service="orders")
    chat = []
    for text in ("Where is order 7731?", "Yes please"):
        chat.append({"role": "user", "content": text})
        chat.append({"role": "assistant", "content": serve(chat)})
        print(f"{text} → {chat[-1]['content']}")
