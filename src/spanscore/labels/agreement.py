"""Each evaluator beside reviewers' labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

from duckdb import DuckDBPyConnection as Cursor
from pydantic import Field

from spanscore.configuring import Table, suggestion
from spanscore.errors import InputError
from spanscore.evaluators.rules import ScoreSettings
from spanscore.labels.figures import Json, figures
from spanscore.labels.pairing import Item, pair
from spanscore.labels.pass_rates import Traffic, pass_rate
from spanscore.labels.queues import find
from spanscore.labels.rubrics import meanings_of, rubric_of
from spanscore.storage import labels as stored
from spanscore.storage import queues
from spanscore.storage.labels import Label


class Comparison(Table):
    score: str | None = None
    # The labels' name, where it is not the evaluator's.
    label: str | None = None
    queue: str | None = None
    assume_random: bool = False
    limit: Annotated[int, Field(ge=0, le=10_000)] = 50


class LabelledSet:
    """The labels that a comparison asks for, and the evaluators that they may be held against."""

    def __init__(self, cursor: Cursor, asked: Comparison, scores: Sequence[ScoreSettings]) -> None:
        self._cursor, self._asked = cursor, asked
        self._scores = {score.name: score for score in scores}
        self.queues = [find(cursor, asked.queue)] if asked.queue else queues.read(cursor)
        self._label = asked.label or (self.queues[0].score if asked.queue else None)
        inside = set(self.queues[0].trace_ids) if asked.queue else None
        self.labels: dict[str, list[Label]] = defaultdict(list)
        for label in stored.reviewers_labels(cursor, self._label):
            if inside is None or label.trace_id in inside:
                self.labels[label.name].append(label)
        if asked.label and not self.labels and not asked.queue:
            known = sorted({label.name for label in stored.reviewers_labels(cursor)})
            hint = suggestion(asked.label, known) if known else "There are none yet."
            raise InputError(f"No reviewer's label is named {asked.label!r}. {hint}")
        self.wordings: dict[str, list[stored.Wording]] = {}
        for wording in stored.wordings(cursor):
            self.wordings.setdefault(wording.name, []).append(wording)

    def names(self) -> list[str]:
        if score := self._asked.score:
            if score not in (known := sorted({*self.wordings, *self.labels, *self._scores})):
                raise InputError(f"There is no score {score!r}. {suggestion(score, known)}")
            return [score] if self.labels_for(score) else []
        return sorted(self.wordings if self._asked.label and self.labels else self.labels)

    def label_name(self, name: str) -> str:
        return self._label or name

    def labels_for(self, name: str) -> list[Label]:
        return self.labels.get(self.label_name(name), [])

    def meanings(self, name: str) -> dict[str, bool]:
        """Those of the labels' own evaluator come first."""
        own, other = (
            meanings_of(self.wordings.get(each, []), self._scores.get(each))
            for each in (self.label_name(name), name)
        )
        return other | own

    def in_prompt(self, name: str) -> set[str | None]:
        """The traces that the live judge has as examples."""
        rubric = rubric_of(self._scores[name]) if name in self._scores else None
        return {example.trace_id for example in rubric.examples} if rubric else set()

    def results(self, names: list[str]) -> dict[str, list[stored.Result]]:
        trace_ids = {label.trace_id for name in names for label in self.labels_for(name)}
        found = defaultdict(list)
        for result in stored.results(self._cursor, trace_ids, names):
            found[result.name].append(result)
        return found

    def items(self, names: list[str]) -> dict[str, list[Item]]:
        results = self.results(names)
        return {n: pair(self.labels_for(n), results[n], self.meanings(n)) for n in names}


def report(cursor: Cursor, asked: Comparison, scores: Sequence[ScoreSettings]) -> Json:
    labelled = LabelledSet(cursor, asked, scores)
    entries = []
    for name, items in labelled.items(labelled.names()).items():
        entries += _entries(cursor, labelled, name, items, asked)
    listed = [found for entry in entries for found in entry["disagreements"]]
    texts = stored.excerpts(cursor, {found["trace_id"] for found in listed})
    for found in listed:
        found["input"], found["output"] = texts.get(found["trace_id"], (None, None))
    return {
        "scores": entries,
        "unlabelled": sorted(name for name in labelled.wordings if not labelled.labels_for(name)),
        "feedback": [counts._asdict() for counts in stored.feedback(cursor)],
    }


def _entries(
    cursor: Cursor, labelled: LabelledSet, name: str, items: list[Item], asked: Comparison
) -> Iterator[Json]:
    """One for each version of the rule, the newest first: two versions are two evaluators."""
    label, wordings = labelled.label_name(name), labelled.wordings.get(name, [])
    own_queues = [queue for queue in labelled.queues if queue.score == label]
    for version, group in _by_version(items, wordings).items():
        entry: Json = {"name": name, "label": label, "version": version}
        entry["has_evaluator"] = bool(wordings)
        entry["current"] = not wordings or version == wordings[0].version
        entry |= figures(group, asked.limit)
        shown = labelled.in_prompt(name) if entry["current"] else set()
        entry["notes"] += _caveats(group, own_queues, shown)
        if not entry["current"]:
            entry["notes"].insert(0, "An earlier version of the rule gave these verdicts.")
        if not wordings:
            entry["notes"] = [
                f"No evaluator has scored under the name {name}. Name labels after their "
                f"evaluator, or compare these with: spanscore agreement --label {name}"
            ]
        decided = sum(
            it.times for it in wordings if it.version == version and it.passed is not None
        )
        traffic = Traffic(name, decided, partial(queues.verdict_counts, cursor, name, version))
        yield entry | pass_rate(group, items, own_queues, traffic, asked.assume_random)


def _caveats(
    items: list[Item], own_queues: list[queues.Queue], in_prompt: set[str | None]
) -> Iterator[str]:
    compared = [item.trace_id for item in items if item.verdicts]
    picked, drawn = (
        {trace_id for q in own_queues if q.is_random is is_random for trace_id in q.trace_ids}
        for is_random in (False, True)
    )
    if count := sum(trace_id in picked and trace_id not in drawn for trace_id in compared):
        yield f"A filter picked {count:,} of these, so kappa may not hold for other traffic."
    if count := sum(trace_id in in_prompt for trace_id in compared):
        yield (
            f"The judge's prompt now has {count:,} of these as examples, which flatters it once "
            "they are scored again. `spanscore agreement --try` judges each without its own."
        )


def _by_version(items: list[Item], wordings: list[stored.Wording]) -> dict[str | None, list[Item]]:
    groups: dict[str | None, list[Item]] = {wording.version: [] for wording in wordings}
    for item in items:
        if item.results:
            groups.setdefault(item.results[0].version, []).append(item)
    groups = {v: group for v, group in groups.items() if group} or {next(iter(groups), None): []}
    # Those with no result are counted once, beside the newest.
    next(iter(groups.values())).extend(item for item in items if not item.results)
    return groups
