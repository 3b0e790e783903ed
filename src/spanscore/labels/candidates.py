"""A rule on trial, which must never be shown the answer to the case that it is judging."""

from collections.abc import Callable, Sequence

from spanscore.evaluators.case import Case
from spanscore.evaluators.rules import Rule, ScoreSettings
from spanscore.labels.examples import is_quoted, telling_examples
from spanscore.labels.rubrics import rubric_of


class Candidate:
    """Each trace is judged with its own example taken out, and all the others left in.

    Skipping those traces would not do: examples are the live rule's mistakes, so the trial would
    hold nothing that a change could mend.
    """

    def __init__(self, score: ScoreSettings, build: Callable[[ScoreSettings], Rule]) -> None:
        self.score, self._build = score, build
        self.rule, self._rubric = build(score), rubric_of(score)
        bare = rubric_of(self._with_examples([]))
        # These come first, from the rubric's own file, and cannot be taken out.
        self._fixed = len(bare.examples) if bare else 0

    def rule_for(self, cases: Sequence[Case]) -> Rule | None:
        """For one trace's cases. None if the rubric itself gives them away."""
        if not (rubric := self._rubric):
            return self.rule
        telling = {position for case in cases for position in telling_examples(rubric, case)}
        if any(p < self._fixed for p in telling) or any(is_quoted(rubric, c) for c in cases):
            return None
        if not telling:
            return self.rule
        rest = [
            example.model_dump()
            for position, example in enumerate(rubric.examples)
            if position >= self._fixed and position not in telling
        ]
        return self._build(self._with_examples(rest))

    def _with_examples(self, examples: list[dict[str, object]]) -> ScoreSettings:
        return ScoreSettings.model_validate(self.score.model_dump() | {"examples": examples})
