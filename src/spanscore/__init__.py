"""An OpenTelemetry collector that scores AI agents' traces.

The public API is the names below and those of `spanscore.evaluators`. All else is private.
"""

from typing import TYPE_CHECKING

from spanscore.util.lazy import on_first_use

if TYPE_CHECKING:
    from spanscore.client.query import query
    from spanscore.datasets import load_dataset
    from spanscore.experiments import compare, evaluate
    from spanscore.tracing import agent, connect, expect, feedback, retriever, router, tool
else:
    _TRACING = ("agent", "connect", "expect", "retriever", "router", "tool")
    _HOMES = {
        **dict.fromkeys((*_TRACING, "feedback"), "spanscore.tracing"),
        **dict.fromkeys(("compare", "evaluate"), "spanscore.experiments"),
        "load_dataset": "spanscore.datasets",
        "query": "spanscore.client.query",
    }
    __getattr__ = on_first_use(__name__, _HOMES)

__all__ = [
    "agent",
    "compare",
    "connect",
    "evaluate",
    "expect",
    "feedback",
    "load_dataset",
    "query",
    "retriever",
    "router",
    "tool",
]
