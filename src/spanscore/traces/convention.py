"""What a convention's reader provides: where the fields are, not what shape they have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from spanscore.traces.model import Attributes, Kind, Span

# An attribute's name; or one that holds a JSON object, with a key inside it or a function of it.
Key = str | tuple[str, str | Callable[[dict[str, Any]], Any]]


class Fields(TypedDict, total=False):
    """Values as they were sent. A model span's `input` and `output` stand in for missing ones."""

    input: Any
    output: Any
    system: Any
    messages: Any
    reply: Any
    finish_reason: Any
    # The request's settings as one object, and the number of replies that it asked for.
    parameters: Any
    choice_count: Any
    tools: Any
    documents: Any
    tool_name: Any
    tool_id: Any
    tool_description: Any
    tool_schema: Any
    tool_failed: bool | None
    counts_partial: bool
    incidental: bool


class Step(NamedTuple):
    """What a coding agent's log event says of its place in a turn."""

    session: Any
    # The name of the span to make of it. Without one, it is a note on its call or its turn.
    name: str | None
    # For that span, beside the event's own.
    attributes: Attributes
    error: Any
    opens_turn: bool
    turn: Any = None
    # What the events about one model call share.
    call: Any = None
    # An event that names a trace belongs to the agent's own spans, and is left with them.
    own_spans: bool = False


@dataclass(frozen=True)
class Convention:
    name: str
    read: Callable[[Span], Fields]
    # The setting that makes this tracer record prompts and replies.
    content_setting: str
    kind_key: str | None = None
    # By the lower-case value of `kind_key`. Other values are chains.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    # Others use `kind_key` too, so a span with any other value is not of this convention.
    only_listed_kinds: bool = False
    # Keys that give a span's kind away when `kind_key` is absent.
    implied_kinds: Mapping[str, Kind] = field(default_factory=dict)
    # Where those keys are everyday words, they count only beside this one.
    mark: str | None = None
    session: tuple[Key, ...] = ()
    model: tuple[Key, ...] = ()
    provider: tuple[Key, ...] = ()
    server: tuple[Key, ...] = ()
    tier: tuple[Key, ...] = ()
    # Attributes that each hold one count, with its name; and objects that hold several.
    counts: Mapping[str, str] = field(default_factory=dict)
    usage: tuple[Key, ...] = ()
    # The count of input in `counts` leaves the cache out.
    cache_apart: bool = False
    # Fills in, once a trace's spans are read, what one span says about another.
    complete: Callable[[list[Span]], None] | None = None
    # Reads a log event, given its name, attributes and body. None for another sender's.
    step: Callable[[str, Attributes, str], Step | None] | None = None
    # Other conventions borrow this one's keys, so it is asked last.
    shared: bool = False
