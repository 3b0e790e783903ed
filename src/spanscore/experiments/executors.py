"""Gives an executor what its parameters ask for: the question, `messages` and `session_id`."""

import copy
import inspect
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from spanscore.experiments.plan import Task, Turn
from spanscore.traces.jsontext import as_text
from spanscore.util.plurals import counted

Executor = Callable[..., Any]

log = logging.getLogger(__name__)

_OFFERED = ("messages", "session_id")


class ExecutorCalls:
    def __init__(self, executor: Executor, tasks: Sequence[Task]) -> None:
        self._executor = executor
        parameters: list[inspect.Parameter] = []
        with suppress(ValueError, TypeError):
            parameters += inspect.signature(executor).parameters.values()
        self._converses = any(task.is_script or task.messages is not None for task in tasks)
        required = [p.name for p in parameters if p.default is p.empty and not _is_variadic(p)]
        first = parameters[0].name if parameters else None
        # The parameter for the row's data. A lone one gets it, whatever its name.
        self._own = first
        if first in _OFFERED:
            self._own = next((name for name in required if name not in _OFFERED), first)
        if self._own == "session_id" and "messages" in required:
            self._own = "messages"
        self._by_position = self._own == first
        self._offered = [
            p.name
            for p in parameters
            if p.name in _OFFERED and p.name != self._own and not _is_variadic(p)
            if self._converses or p.name in required
        ]
        with_history = len({task.index for task in tasks if task.messages})
        if with_history and "messages" not in (self._own, *self._offered):
            log.warning(
                "The agent has no parameter named messages, so it will not see the earlier "
                "turns of %s.",
                counted(with_history, "row"),
            )

    def of(self, turn: Turn, messages: list[dict[str, Any]], session_id: str) -> Callable[[], Any]:
        """`messages` are the turns before this one. The executor may change its copy."""
        data, offers = turn.data, {"messages": copy.deepcopy(messages), "session_id": session_id}
        if self._own == "messages" and self._converses and not isinstance(data, list):
            data = [*offers["messages"], {"role": "user", "content": as_text(turn.input)}]
        named = {name: offers[name] for name in self._offered}
        if self._by_position:
            return partial(self._executor, data, **named)
        return partial(self._executor, **named, **{str(self._own): data})


def _is_variadic(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
