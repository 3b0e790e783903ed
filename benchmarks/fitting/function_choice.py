"""Fits the weights in evaluators/choice/: python -m benchmarks.fitting.function_choice DATA"""

import asyncio
import random
import sys
from pathlib import Path

from benchmarks.agreement.figures import read_rows
from benchmarks.fitting.logistic import Example, fit
from spanscore.evaluators.calls.effects import effect_of
from spanscore.evaluators.calls.schema import properties_of
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.choice import changes, opening
from spanscore.evaluators.models import Models
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.turn import Call, turn_before_step
from support.routing_steps import CONVERSATIONS, FITTED, case_of, everyday_rows
from support.turns import TUNED, labelled_turns, replay

# In these turns the tool was the right one, whatever else went wrong.
RIGHT_TOOL = (None, "false_success", "wrong_value", "invented_value")


def silence_examples(data, turns):
    """Opening steps that called nothing."""
    cases = [
        (case_of(r), not r["choice_correct"], "bfcl", 1) for r in read_rows(data, "tool_calls")
    ]
    cases += [(Cases(t.trace).on("router")[0], False, "turns", 3) for t in turns if t.kind is None]
    small = (row for path in (FITTED, CONVERSATIONS) for row in everyday_rows(path))
    cases += [(case_of(row), not row["choice_correct"], "small agents", 2) for row in small]
    for case, is_wrong, *origin in cases:
        turn = turn_before_step(case)
        is_silent = turn.tools and opening.is_readable(turn) and not case.tool_calls
        if is_silent and (found := opening.silence_signals(turn, case.output or "")):
            yield Example(is_wrong, found[1], case.input, *origin)


def changes_in(trace, kind, source, rng):
    """(is_wrong, turn, tool, the turn's other calls, source). Wrong changes are few, so the last
    call of a right turn is also swapped for a similar tool that changes something."""
    called, seen = [call.name for call in trace.tool_calls], set()
    for case in Cases(trace).on("router"):
        turn = turn_before_step(case)
        for call in (
            case.tool_calls if turn.requests and not any(c.failed for c in turn.calls) else ()
        ):
            if not (tool := turn.tools.get(call.name)) or call.name in seen:
                continue
            seen.add(call.name)
            is_last, effect = call is trace.tool_calls[-1], effect_of(tool)
            if effect.writes and (kind in RIGHT_TOOL or is_last):
                yield kind not in RIGHT_TOOL, turn, tool, called, source
            unused = [
                t for t in turn.tools.values() if t.name not in called and effect_of(t).writes
            ]
            is_swapped = source == "turns" and kind in RIGHT_TOOL and is_last and unused
            if is_swapped and (effect.writes or (effect.reads and rng.random() < 0.3)):
                alike = max(
                    unused, key=lambda t: len(_terms(t) & _terms(tool)) + rng.random() * 1.5
                )
                yield True, turn, alike, [name for name in called if name != call.name], "swapped"


def _terms(tool):
    return {*properties_of(tool.parameters), *stems(tool.name)}


async def change_examples(data, turns, models):
    traces = [(t.trace, t.kind, "turns") for t in turns if t.kind in (*RIGHT_TOOL, "wrong_tool")]
    for run in read_rows(data, "runs"):
        for trace in replay(run):
            if {run["steps"].get(call.span_id) for call in trace.tool_calls} == {"good"}:
                traces.append((trace, None, "runs"))
    found, rng = [], random.Random(0)
    for is_wrong, turn, tool, called, source in (
        c for each in traces for c in changes_in(*each, rng)
    ):
        call = Call(tool, {})
        is_decided = changes.is_forbidden(turn, call) or changes.is_plainly_asked(turn, call)
        if not is_decided and (signals := await changes.change_signals(turn, tool, called, models)):
            importance = 3 if is_wrong and source == "turns" else 1
            found.append(Example(is_wrong, signals, turn.requests[0].text, source, importance))
    return found


def main(data, models):
    turns = labelled_turns(data / "turns.jsonl", *TUNED)
    fit(list(silence_examples(data, turns)), {"bfcl": 0.06}, ridge=0.1)
    fit(asyncio.run(change_examples(data, turns, models)), {"turns": 0.015, "runs": 0.08})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Models())
