"""A result with all that is stored of it, as an export takes it out and an import puts it back."""

from typing import NamedTuple


class WholeResult(NamedTuple):
    trace_key: int
    trace_id: str
    span_id: str
    name: str
    status: str
    source: str
    time_ns: int
    # By one of the collector's own rules, as a label or a sender's result is not.
    computed: bool
    score: float | None
    passed: bool | None
    label: str | None
    explanation: str | None
    author: str | None
    role: str | None
    version: str | None
    with_reference: bool
    metrics: str | None
    documents: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
