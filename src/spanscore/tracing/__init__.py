"""Tracing for an agent that has none yet. It writes OpenInference spans with the stock SDK."""

from spanscore.tracing.connection import connect
from spanscore.tracing.decorators import agent, retriever, router, tool
from spanscore.tracing.expectation import expect

__all__ = ["agent", "connect", "expect", "retriever", "router", "tool"]
