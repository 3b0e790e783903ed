"""A decorator for each part of an agent. Each works bare, or with `name=`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from spanscore.tracing import attributes
from spanscore.tracing.wrapper import traced

F = TypeVar("F", bound=Callable[..., Any])
Offer = Callable[..., Any] | Mapping[str, Any] | str

_KIND = "openinference.span.kind"


@overload
def agent(function: F, /) -> F: ...
@overload
def agent(*, name: str | None = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None) -> Any:
    """The whole run: it takes the user's question and returns the answer."""
    return _decorator(function, name, {_KIND: "AGENT"}, attributes.request, attributes.result)


@overload
def retriever(function: F, /) -> F: ...
@overload
def retriever(*, name: str | None = None) -> Callable[[F], F]: ...
def retriever(function: Any = None, /, *, name: str | None = None) -> Any:
    """A search: from a query to strings or `{"id", "content", "score"}`, best first."""
    fixed = {_KIND: "RETRIEVER"}
    return _decorator(function, name, fixed, attributes.request, attributes.documents)


@overload
def router(function: F, /) -> F: ...
@overload
def router(*, tools: Sequence[Offer] = (), name: str | None = None) -> Callable[[F], F]: ...
def router(function: Any = None, /, *, tools: Sequence[Offer] = (), name: str | None = None) -> Any:
    """The choice among `tools`, which are functions, OpenAI tool definitions or names.

    It takes the question or a list of messages. It returns `(name, arguments)`, a name alone, a
    `{"name", "arguments"}` dict, a list of those, a model's response, or None for no call.
    """
    fixed = {_KIND: "LLM"}
    for index, offer in enumerate(tools):
        fixed[f"llm.tools.{index}.tool.json_schema"] = attributes.as_text(_definition(offer))
    return _decorator(function, name, fixed, attributes.conversation, attributes.choice)


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, name: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None) -> Any:
    """A function that the agent may call. Its docstring and type hints describe it."""

    def decorate(function: F) -> F:
        definition = attributes.definition(function, name or function.__name__)
        fixed = {
            _KIND: "TOOL",
            "tool.name": definition["name"],
            "tool.description": definition["description"],
            "tool.parameters": attributes.as_text(definition["parameters"]),
        }

        def arguments(named: dict[str, Any]) -> dict[str, Any]:
            return {"input.value": attributes.as_text(named)}

        wrapper = _decorator(function, name, fixed, arguments, attributes.result)
        wrapper.tool_definition = definition
        return cast(F, wrapper)

    return decorate if function is None else decorate(_checked(function))


def _decorator(
    function: Any,
    name: str | None,
    fixed: dict[str, Any],
    before: Callable[[dict[str, Any]], dict[str, Any]],
    after: Callable[[Any], dict[str, Any]],
) -> Any:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        return traced(function, name or function.__name__, fixed, before, after)

    return decorate if function is None else decorate(_checked(function))


def _checked(function: F) -> F:
    if not callable(function):
        raise TypeError(f"give the span's name by keyword, as name={function!r}")
    return function


def _definition(offer: Offer) -> Any:
    if callable(offer):
        known = getattr(offer, "tool_definition", None)
        return known or attributes.definition(offer, offer.__name__)
    return {"name": offer} if isinstance(offer, str) else offer
