"""A small shop's tools, and a search over its policies."""

import math
import re
from collections import Counter
from typing import Any

import spanscore

ORDERS = {
    "1234": {"status": "shipped", "tracking_id": "1Z999AA10123456784"},
    "5678": {"status": "processing"},
}
PARCELS = {"1Z999AA10123456784": {"status": "in transit", "arrives": "Friday"}}
POLICIES = {
    "returns": "You can return an item within 30 days of delivery for a full refund.",
    "shipping": "Standard shipping takes 3 to 5 business days and is free over $50.",
    "gift-cards": "Gift cards never expire and can be used online or in a store.",
    "warranty": "Electronics have a two-year warranty against defects.",
    "hours": "Our support team answers calls Monday to Friday, from 9am to 5pm.",
}


@spanscore.tool
def order_status(order_number: str) -> dict[str, str]:
    """Look up the status of an order."""
    return ORDERS.get(order_number, {"error": "no such order"})


@spanscore.tool
def shipping_status(tracking_id: str) -> dict[str, str]:
    """Track a parcel that has shipped, and say when it will arrive."""
    return PARCELS.get(tracking_id, {"error": "no such parcel"})


@spanscore.tool
def cancel_order(order_number: str) -> dict[str, str]:
    """Cancel an order that has not shipped."""
    cancelled = ORDERS.get(order_number, {}).get("status") == "processing"
    return {"status": "cancelled"} if cancelled else {"error": "the order cannot be cancelled"}


@spanscore.tool
def search_policies(query: str) -> list[str]:
    """Answer a question from the shop's policies: returns, shipping, gift cards and warranty."""
    return [policy["content"] for policy in search(query)]


@spanscore.retriever
def search(query: str) -> list[dict[str, Any]]:
    """The two policies that share the rarest words with the query."""
    policies = {name: _words(text) for name, text in POLICIES.items()}
    holders = Counter(word for words in policies.values() for word in words)
    scores = {
        name: sum(math.log(1 + len(policies) / holders[word]) for word in words & _words(query))
        for name, words in policies.items()
    }
    best = sorted(scores, key=lambda name: -scores[name])[:2]
    return [{"id": name, "content": POLICIES[name], "score": scores[name]} for name in best]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}
