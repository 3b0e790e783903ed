"""The labels that a comparison asks for, and the evaluators that they are held against."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from duckdb import DuckDBPyConnection as Cursor
from pydantic import Field

from spanscore.evaluators.rules import ScoreSettings
from spanscore.labels.items import Item, pair
from spanscore.labels.queues import Name, find
from spanscore.labels.rubrics import meanings_of, rubric_of
from spanscore.storage.labels import queues
from spanscore.storage.labels import verdicts as stored
from spanscore.storage.labels.verdicts import Label
from spanscore.util.config_types import StrictModel, suggestion
from spanscore.util.errors import InputError


class AgreementRequest(StrictModel):
    score: Name | None = None
    # The labels' name, where it is not the evaluator's.
    label: Name | None = None
    queue: Name | None = None
    assume_random: bool = False
    limit: Annotated[int, Field(ge=0, le=10_000)] = 50
    offset: Annotated[int, Field(ge=0)] = 0


class LabelledSet:
    def __init__(
        self,
        cursor: Cursor,
        asked: AgreementRequest,
        scores: Sequence[ScoreSettings],
        *,
        with_dismissals: bool = False,
    ) -> None:
        """A dismissal counts where no reviewer has labelled its trace for its score."""
        self._cursor, self._asked = cursor, asked
        self._scores = {score.name: score for score in scores}
        self.queues = [find(cursor, asked.queue)] if asked.queue else queues.read(cursor)
        self._label = asked.label or (self.queues[0].score if asked.queue else None)
        inside = set(self.queues[0].trace_ids) if asked.queue else None
        self.labels: dict[str, list[Label]] = defaultdict(list)
        for label in stored.reviewers_labels(cursor, self._label):
            if inside is None or label.trace_id in inside:
                self.labels[label.name].append(label)
        reviewed = {(it.trace_id, name) for name, own in self.labels.items() for it in own}
        for label in stored.dismissals(cursor) if with_dismissals and not self._label else ():
            if (label.trace_id, label.name) not in reviewed:
                self.labels[label.name].append(label)
        if asked.label and not self.labels and not asked.queue:
            known = sorted({label.name for label in stored.reviewers_labels(cursor)})
            hint = suggestion(asked.label, known) if known else "There are none yet."
            raise InputError(f"No reviewer's label is named {asked.label!r}. {hint}")
        self.scored = stored.score_names(cursor)
        wanted = [asked.score] if asked.score else self.names()
        self._wordings = stored.wordings(cursor, {*wanted, *map(self.label_name, wanted)})

    def names(self) -> list[str]:
        if score := self._asked.score:
            if score not in (known := sorted({*self.scored, *self.labels, *self._scores})):
                raise InputError(f"There is no score {score!r}. {suggestion(score, known)}")
            return [score] if self.labels_for(score) else []
        return sorted(self.scored if self._asked.label and self.labels else self.labels)

    def label_name(self, name: str) -> str:
        return self._label or name

    def labels_for(self, name: str) -> list[Label]:
        return self.labels.get(self.label_name(name), [])

    def wordings(self, name: str) -> list[stored.LabelUse]:
        return [wording for wording in self._wordings if wording.name == name]

    def meanings(self, name: str) -> dict[str, bool]:
        """Those of the labels' own evaluator come first."""
        own, other = (
            meanings_of(self.wordings(each), self._scores.get(each))
            for each in (self.label_name(name), name)
        )
        return other | own

    def in_prompt(self, name: str) -> set[str | None]:
        """The traces that the live judge has as examples."""
        rubric = rubric_of(self._scores[name]) if name in self._scores else None
        return {example.trace_id for example in rubric.examples} if rubric else set()

    def results(self, names: list[str]) -> dict[str, list[stored.MachineResult]]:
        which = [(label.trace_id, name) for name in names for label in self.labels_for(name)]
        found = defaultdict(list)
        for result in stored.results(self._cursor, which):
            found[result.name].append(result)
        return found

    def items(self, names: list[str]) -> dict[str, list[Item]]:
        results = self.results(names)
        return {n: pair(self.labels_for(n), results[n], self.meanings(n)) for n in names}
