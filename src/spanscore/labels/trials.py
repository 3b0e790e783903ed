"""Tries another configuration's rules on the labelled traces. Nothing is stored."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from spanscore.comparisons.significance import p_value
from spanscore.config.file import Settings, SettingsError, load_settings
from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.judge import Judge
from spanscore.evaluators.models import Models
from spanscore.evaluators.registry import LEARNED
from spanscore.evaluators.rules import Rule, ScoreSettings, build_rules
from spanscore.evaluators.runner import run
from spanscore.labels.candidates import Candidate
from spanscore.labels.figures import Json, agreement, figures
from spanscore.labels.items import Item, pair
from spanscore.labels.kappa import Matrix
from spanscore.labels.rubrics import meanings_of
from spanscore.scoring.derive import score_row
from spanscore.scoring.stored_traces import PortableTrace
from spanscore.storage.labels.verdicts import Label, MachineResult
from spanscore.storage.rows import ScoreRow
from spanscore.traces.model import Trace
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.util.errors import InputError

TRACES_AT_ONCE = 100
# Each calls an operation, on a file or a server. A server never runs a configuration it is sent.
ReadLabels = Callable[[Json], Json]
ReadTraces = Callable[[Json], list[Json]]


def try_rules(config: Path, asked: Json, read_labels: ReadLabels, read: ReadTraces) -> list[Json]:
    """`asked` is what the `agreement` operation takes."""
    settings = load_settings(config, None if asked["score"] else "none")
    if not settings.score:
        # Its [models] or [judge] table may still change the built-in evaluators.
        settings = load_settings(config)
    scores = [score for score in settings.score if asked["score"] in (None, score.name)]
    scores = [score for score in scores if score.evaluator != LEARNED] or scores
    if not scores:
        raise InputError(f"{config} has no score named {asked['score']!r}.")
    sets = {s.name: read_labels(asked | {"score": s.name}) for s in scores}
    if not (labelled := [score for score in scores if sets[score.name]["labels"]]):
        raise InputError(
            f"No reviewer's label is named {asked['label'] or ' or '.join(sets)}. "
            "Name the labels to try against with --label."
        )
    build = _builder(settings, config)
    candidates = [Candidate(score, build) for score in labelled]
    return [
        _trial(partial(_traces, read, settings.tools), each, sets[each.score.name], asked["limit"])
        for each in candidates
    ]


def _builder(settings: Settings, config: Path) -> Callable[[ScoreSettings], Rule]:
    # With no file for its state, the judge leaves nothing in the collector's cache.
    judge, models = Judge(settings.judge) if settings.judge else None, Models(settings.models)

    def build(score: ScoreSettings) -> Rule:
        try:
            return build_rules([score], models, judge, settings.folders, settings.tools)[0]
        except ValueError as error:
            raise SettingsError(f"{config}: {error}") from error

    return build


def _trial(
    load: Callable[[list[str], Rule], Iterator[list[Trace]]],
    candidate: Candidate,
    given: Json,
    limit: int,
) -> Json:
    rule, labels = candidate.rule, list(map(Label._make, given["labels"]))
    meanings = meanings_of([], candidate.score) | given["meanings"]
    results: list[MachineResult] = []
    in_prompt, left_one_out, texts = set(), 0, {}
    for traces in load(sorted({label.trace_id for label in labels}), rule):
        work: list[tuple[Rule, Case]] = []
        for trace in traces:
            cases = Cases(trace).on(rule.scope)
            texts[trace.trace_id] = {"input": trace.input, "output": trace.output}
            if fair := candidate.rule_for(cases):
                left_one_out += fair is not rule
                work += [(fair, case) for case in cases]
            else:
                in_prompt.add(trace.trace_id)
        results += asyncio.run(_results(rule, work))
    labels = [label for label in labels if label.trace_id not in in_prompt]
    tried = pair(labels, results, meanings)
    live = pair(labels, map(MachineResult._make, given["results"]), meanings)
    entry = {"name": rule.name, "label": given["label"], "version": rule.version}
    entry |= figures(tried, limit) | {"live": _beside(tried, live)}
    entry |= {"in_prompt": len(in_prompt), "left_one_out": left_one_out}
    for found in entry["disagreements"]:
        found |= texts[found["trace_id"]]
    entry["notes"] += _notes(entry, tried)
    return entry


def _traces(
    read: ReadTraces, tools: ToolKinds, trace_ids: list[str], rule: Rule
) -> Iterator[list[Trace]]:
    reader = TypeAdapter(list[PortableTrace])
    asked = {"with_sessions": rule.scope == "conversation"}
    for start in range(0, len(trace_ids), TRACES_AT_ONCE):
        sent = read(asked | {"trace_ids": trace_ids[start : start + TRACES_AT_ONCE]})
        yield [found.trace(tools) for found in reader.validate_python(sent)]


async def _results(rule: Rule, work: Sequence[tuple[Rule, Case]]) -> list[MachineResult]:
    outcomes = await asyncio.gather(
        *(run(fair.with_cascade, fair.applied_to(case)) for fair, case in work)
    )
    rows = (
        score_row(case.span.trace_id, case.span.span_id, rule, outcome)
        for (_, case), outcome in zip(work, outcomes, strict=True)
        if case.span
    )
    fields = [field for field in MachineResult._fields if field in ScoreRow._fields]
    return [MachineResult(*(getattr(row, field) for field in fields)) for row in rows]


def _beside(tried: list[Item], live: list[Item]) -> Json | None:
    """The stored verdicts, on the cases that both rules decided."""
    before = {(item.trace_id, item.span_id): item.verdicts for item in live}
    both = [
        (old, new)
        for item in tried
        if (new := item.verdicts) and (old := before.get((item.trace_id, item.span_id)))
    ]
    if not both:
        return None
    gains = [(new[0] == new[1]) - (old[0] == old[1]) for old, new in both]
    return agreement(Matrix.of(old for old, _ in both)) | {
        "fixed": gains.count(1),
        "broken": gains.count(-1),
        "p_value": p_value(gains),
    }


def _notes(entry: Json, tried: list[Item]) -> Iterator[str]:
    if entry["left_one_out"]:
        yield f"Judged with their own example taken out of the prompt: {entry['left_one_out']:,}."
    if entry["in_prompt"]:
        yield (
            f"Not tested, because the rubric itself shows them: {entry['in_prompt']:,}. "
            "Move them to the score's `examples`, and they will be."
        )
    if broke := next((r for item in tried for r in item.results if r.status == "failed"), None):
        yield f"The first failure: {broke.explanation}"
