"""Scores the sequence of calls in a whole run."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from spanscore.evaluators.calls.matchers import compare
from spanscore.evaluators.calls.options import check_choice
from spanscore.evaluators.calls.pairing import pair
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.evaluators.explanations import listing, shorten
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.model import Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

_MOST_COMPARISONS = 500_000


def tool_path(
    *,
    order: Literal["in_order", "any_order"] = "in_order",
    extras: Literal["forbid", "allow"] = "forbid",
    ignore: Sequence[str] = (),
    arguments: Literal["match", "ignore"] = "match",
    max_repeats: int = 2,
) -> Evaluator:
    """With a reference, the defaults ask for an exact match; without one, for no wasted steps."""
    check_choice("order", order, "in_order", "any_order")
    check_choice("extras", extras, "forbid", "allow")
    check_choice("arguments", arguments, "match", "ignore")
    if not isinstance(ignore, list | tuple) or not all(isinstance(name, str) for name in ignore):
        raise ValueError(f"ignore must be a list of tool names, not {ignore!r}")
    if type(max_repeats) is not int or max_repeats < 1:
        raise ValueError(f"max_repeats must be a whole number from 1 up, not {max_repeats!r}")

    def evaluate(
        tool_calls: list[ToolCall],
        target: Any = None,
        tools: Sequence[Tool] = (),
        trace: Trace | None = None,
    ) -> Outcome:
        made = [call for call in tool_calls if call.name not in ignore]
        # On the response scope `target` is usually the expected answer.
        lists_calls = isinstance(target, list) and all(isinstance(t, Mapping) for t in target)
        reference = read_reference(target if lists_calls and target else None, trace)
        if reference is None and trace is not None and trace.expected.tool_calls is not None:
            reference = read_reference(trace.expected.tool_calls, None)
        if isinstance(reference, Failed):
            return reference
        if reference is None and not (target == [] and trace is None):
            return _without_reference(made, trace.fewest_calls if trace else None, max_repeats)
        wanted = [
            want if arguments == "match" else {"name": want["name"]}
            for want in reference or ()
            if want["name"] not in ignore
        ]
        return _against(made, wanted, tools, order == "in_order", extras == "allow")

    return evaluate


def _against(
    made: list[ToolCall], wanted: list[Wanted], tools: Sequence[Tool], ordered: bool, extras: bool
) -> Outcome:
    if ordered and len(made) * len(wanted) > _MOST_COMPARISONS:
        return Skipped(f"{len(made)} calls are too many to put in order; use order = 'any_order'.")
    schemas = {tool.name: tool.parameters for tool in tools}

    def faults(i: int, j: int) -> list[Any]:
        given, expected = made[i].arguments, wanted[j].get("arguments")
        if given is None or expected is None:
            return []
        return compare(given, expected, schemas.get(made[i].name)).mismatches

    pairs = pair(made, wanted, tools)
    wrong = {(i, j): found for i, j in pairs if (found := faults(i, j))}
    right = len(pairs) - len(wrong)
    in_order = right
    if ordered:
        fits = [
            [i for i, call in enumerate(made) if call.name == want["name"] and not faults(i, j)]
            for j, want in enumerate(wanted)
        ]
        in_order = min(right, _longest_in_order(_turns(made), fits))

    called, met = {i for i, _ in pairs}, {j for _, j in pairs}
    missing = [want["name"] for j, want in enumerate(wanted) if j not in met]
    extra = [call.name for i, call in enumerate(made) if i not in called]
    notes = [f"Missing: {listing(missing)}."] if missing else []
    notes += [f"Call {i + 1}, {made[i].name}: {wrong[i, j][0]}." for i, j in list(wrong)[:3]]
    if in_order < right:
        notes.append(f"Out of order: {right - in_order} of {len(wanted)}.")
    if extra:
        notes.append(f"Extra{', which is allowed' if extras else ''}: {listing(extra)}.")
    total = len(wanted) + (0 if extras else len(extra))
    paths = (_path([want["name"] for want in wanted]), _path([call.name for call in made]))
    explanation = " ".join(["Expected {}; made {}.".format(*paths), *notes])
    score = in_order / total if total else 1.0
    return Score(score, in_order == total, explanation, with_reference=True)


def _turns(made: Sequence[ToolCall]) -> list[int]:
    """Each call's turn. Calls of one turn share a span, and have no order among themselves."""
    groups = groupby(enumerate(made), key=lambda item: item[1].span_id or item[0])
    return [turn for turn, (_, calls) in enumerate(groups) for _ in calls]


def _longest_in_order(turns: Sequence[int], fits: Sequence[Sequence[int]]) -> int:
    """How many expected calls can be met in order; `fits` lists the calls that meet each one.

    A longest common subsequence, in which one turn can meet a run of expected calls.
    """
    options: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for j, calls in enumerate(fits):
        for i in calls:
            options[turns[i]][j].append(i)
    # best[j] is the most that the turns so far can meet among the first j expected calls.
    best = [0] * (len(fits) + 1)
    for turn in sorted(options):
        choices, after = options[turn], list(best)
        candidates = list(choices)
        size = len({i for calls in choices.values() for i in calls})
        for at, first in enumerate(candidates):
            if at and best[first] == best[candidates[at - 1]]:
                continue
            taken: dict[int, int] = {}
            for j in candidates[at:]:
                _claim(j, choices, taken, set())
                after[j + 1] = max(after[j + 1], best[first] + len(taken))
                if len(taken) == size:
                    break
        for j in range(1, len(best)):
            best[j] = max(after[j], best[j - 1])
    return best[-1]


def _claim(j: int, choices: Mapping[int, list[int]], taken: dict[int, int], seen: set[int]) -> bool:
    """Find expected call `j` a call of its own, moving earlier claims aside where they can go."""
    for i in sorted(choices[j], key=taken.__contains__):
        if i not in seen:
            seen.add(i)
            if i not in taken or _claim(taken[i], choices, taken, seen):
                taken[i] = j
                return True
    return False


def _without_reference(made: list[ToolCall], fewest: int | None, max_repeats: int) -> Outcome:
    if not made:
        return Skipped("The run called no tools, and no calls were expected of it.")
    notes, wasted = [], 0
    # A call that gets a new result, as in polling or paging, is not a repeat.
    known = (call for call in made if call.arguments is not None)
    repeats = Counter((c.name, _spelling(c.arguments), _spelling(c.result), c.error) for c in known)
    for (name, arguments, _, error), count in repeats.items():
        if count > max_repeats and not error:
            notes.append(f"{name}({shorten(arguments)}) was called {count} times to no new result")
            wasted += count - 1
    for name, errors in _failing_streaks(made):
        if len(errors) > max_repeats:
            notes.append(f"{name} failed {len(errors)} times in a row: {shorten(errors[-1])}")
            wasted += len(errors) - 1
    # One or two more look-ups are ordinary variation, however short the best run was.
    if fewest and len(made) > max(2 * fewest, fewest + 2):
        notes.append(f"the run took {len(made)} calls, where the same question once took {fewest}")
        wasted = max(wasted, len(made) - fewest)
    metrics = {"convergence": min(1.0, fewest / len(made))} if fewest else {}
    if notes:
        explanation = f"Wasted steps: {listing(notes, 3, '; ')}."
        return Score(max(0.0, 1 - wasted / len(made)), False, explanation, metrics=metrics)
    path = _path([call.name for call in made])
    return Score(1.0, True, f"No loop and no repeated failure in {path}.", metrics=metrics)


def _failing_streaks(made: Sequence[ToolCall]) -> list[tuple[str, list[str]]]:
    """For each tool, the errors of the turns in which it failed without a success between."""
    streaks: list[tuple[str, dict[int, str]]] = []
    current: dict[str, dict[int, str]] = {}
    for turn, call in zip(_turns(made), made, strict=True):
        if not call.error:
            current.pop(call.name, None)
            continue
        if call.name not in current:
            streaks.append((call.name, current.setdefault(call.name, {})))
        current[call.name][turn] = call.error
    return [(name, list(errors.values())) for name, errors in streaks]


def _spelling(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def _path(names: Sequence[str]) -> str:
    return listing(names, 8, " → ") or "no call"
