"""Tracing for an agent that has none yet. It writes OpenInference spans with the stock SDK."""

from spanscore.tracing.connection import connect
from spanscore.tracing.decorators import agent, retriever, router, tool
from spanscore.tracing.expectation import expect
from spanscore.tracing.thumbs import feedback

__all__ = ["agent", "connect", "expect", "feedback", "retriever", "router", "tool"]
