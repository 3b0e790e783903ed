"""Foreseen errors end a command with one message and exit code 2."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from typer import Exit

from spanscore.util.errors import InputError, ServerError

Parameters = ParamSpec("Parameters")


def one_line_errors(command: Callable[Parameters, None]) -> Callable[Parameters, None]:
    @wraps(command)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except Exception as error:
            if not isinstance(error, foreseen()):
                raise
            print(f"spanscore: {error}", file=sys.stderr)
            raise Exit(2) from None

    return run


def foreseen() -> tuple[type[Exception], ...]:
    from spanscore.collector.intake import Unavailable
    from spanscore.collector.otlp.signals import BadRequest
    from spanscore.config.file import SettingsError
    from spanscore.evaluators.runner import ModelUnavailable
    from spanscore.storage.errors import QueryError, StorageError

    storage = (QueryError, StorageError, Unavailable)
    return (InputError, BadRequest, SettingsError, ServerError, ModelUnavailable, *storage)
