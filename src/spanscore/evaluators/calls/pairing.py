"""Pairs the calls that were made with the calls that were expected, one to one."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from spanscore.evaluators.calls.matchers import compare
from spanscore.traces.model import Tool, ToolCall

# Calls still uncompared after this long are paired in order.
PAIRING_SECONDS = 3.0
# Above this many candidate pairs for one tool, identical calls are paired without a search.
_MOST_CANDIDATES = 10_000


def pair(
    made: Sequence[ToolCall], expected: Sequence[Mapping[str, Any]], tools: Sequence[Tool] = ()
) -> list[tuple[int, int]]:
    """(index in `made`, index in `expected`), sorted, for calls of the same name.

    The pairing has the most fully right calls, then the most credit for arguments, and then
    keeps closest to the given order.
    """
    deadline = time.thread_time() + PAIRING_SECONDS
    schemas = {tool.name: tool.parameters for tool in tools}
    groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for i, call in enumerate(made):
        groups[call.name][0].append(i)
    for j, wanted in enumerate(expected):
        if isinstance(name := wanted.get("name"), str):
            groups[name][1].append(j)

    pairs: list[tuple[int, int]] = []
    for name, (calls, wants) in groups.items():
        if len(calls) * len(wants) > _MOST_CANDIDATES:
            identical = _identical(made, expected, calls, wants)
            pairs += identical.items()
            calls = [i for i in calls if i not in identical]
            wants = sorted(set(wants) - set(identical.values()))
        if len(calls) * len(wants) <= 1:
            pairs += zip(calls, wants, strict=False)
            continue
        given = [made[i].arguments for i in calls]
        weights = []
        for j in wants:
            if time.thread_time() > deadline:
                pairs += zip(calls, wants, strict=False)
                break
            arguments = expected[j].get("arguments")
            weights.append(_weights(given, arguments, schemas.get(name), deadline))
        else:
            pairs += [(calls[i], wants[j]) for j, i in best_assignment(weights)]
    return sorted(pairs)


def best_assignment(weights: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """The (row, column) pairs of greatest total weight, by the Hungarian method."""
    import numpy as np

    cost = -np.array(weights, dtype=float)
    # Among equals, prefer the diagonal.
    cost += 1e-10 * np.abs(np.subtract.outer(*map(np.arange, cost.shape)))
    if flipped := cost.shape[0] > cost.shape[1]:
        cost = cost.T
    rows, columns = cost.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    # The extra column is where each new row starts its search for a free one.
    owner = np.full(columns + 1, -1)
    for row in range(rows):
        owner[columns], at = row, columns
        slack, came_from = np.full(columns, np.inf), np.zeros(columns, dtype=int)
        seen = np.zeros(columns + 1, dtype=bool)
        while owner[at] >= 0:
            seen[at] = True
            reduced = cost[owner[at]] - row_price[owner[at]] - column_price[:-1]
            better = ~seen[:-1] & (reduced < slack)
            slack[better], came_from[better] = reduced[better], at
            at = int(np.where(seen[:-1], np.inf, slack).argmin())
            step = slack[at]
            row_price[owner[seen]] += step
            column_price[seen] -= step
            slack -= step
        while at != columns:
            owner[at], at = owner[came_from[at]], int(came_from[at])
    found = [(int(row), column) for column, row in enumerate(owner[:-1]) if row >= 0]
    return [(column, row) for row, column in found] if flipped else found


def _weights(given: Sequence[Any], expected: Any, schema: Any, deadline: float) -> list[float]:
    """One fully right call outweighs any amount of partial credit."""
    fully_right = len(given) + 1.0
    if expected is None:
        return [fully_right] * len(given)
    weights = [0.0] * len(given)
    for i, arguments in enumerate(given):
        try:
            credit, mismatches = compare(arguments, expected, schema)
        except (ValueError, TypeError, TimeoutError, RecursionError, OverflowError):
            # The evaluator that compares this pair reports the bad matcher.
            break
        weights[i] = credit if mismatches else fully_right
        if time.thread_time() > deadline:
            break
    return weights


def _identical(
    made: Sequence[ToolCall],
    expected: Sequence[Mapping[str, Any]],
    calls: Sequence[int],
    wants: Sequence[int],
) -> dict[int, int]:
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for j in wants:
        waiting[_spelling(expected[j].get("arguments"))].append(j)
    queues = ((i, waiting.get(_spelling(made[i].arguments))) for i in calls)
    return {i: queue.popleft() for i, queue in queues if queue}


def _spelling(arguments: Any) -> str:
    return json.dumps(arguments, sort_keys=True, default=str)
