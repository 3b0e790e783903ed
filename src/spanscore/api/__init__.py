"""The named operations: JSON in and JSON out.

A server offers each as `POST /api/NAME`, and a command runs the same function on a file that no
server holds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import walk_packages
from typing import Any, Generic, TypeVar

Needs = TypeVar("Needs", contravariant=True)
Reply = TypeVar("Reply", covariant=True)


@dataclass(frozen=True)
class Operation(Generic[Needs, Reply]):
    """`Needs` is how much of the service it uses: a `Reader`, a `Store` or a `Collector`."""

    name: str
    run: Callable[[Needs, Any], Reply]

    def __call__(self, service: Needs, given: Any = None) -> Reply:
        return self.run(service, given)


_OPERATIONS: dict[str, Operation[Any, Any]] = {}


def operation(name: str) -> Callable[[Callable[[Needs, Any], Reply]], Operation[Needs, Reply]]:
    def register(run: Callable[[Needs, Any], Reply]) -> Operation[Needs, Reply]:
        _OPERATIONS[name] = Operation(name, run)
        return _OPERATIONS[name]

    return register


def operations() -> dict[str, Operation[Any, Any]]:
    """Every operation that a module of this package defines."""
    for module in walk_packages(__path__, f"{__name__}."):
        import_module(module.name)
    return _OPERATIONS
