"""What can be asked of a store, as JSON in and JSON out.

A server offers each as `POST /api/NAME`, and a command runs the same function on a file that no
server holds. Each module here has a dict `OPERATIONS`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from spanscore.collector.store import Store

Operation = Callable[[Store, Any], Any]


@cache
def operations() -> dict[str, Operation]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {name: run for module in modules for name, run in module.OPERATIONS.items()}
