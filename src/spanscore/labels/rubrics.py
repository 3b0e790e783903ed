"""The rubric by which a score is judged, or would be in a cascade."""

from collections.abc import Iterable

from spanscore.evaluators.case import Scope
from spanscore.evaluators.judge import RUBRIC_FOR
from spanscore.evaluators.judge.rubric import PLACEHOLDER, Rubric, choose_rubric
from spanscore.evaluators.rules import ScoreSettings
from spanscore.storage.labels.verdicts import LabelUse


def rubric_of(score: ScoreSettings) -> Rubric | None:
    """None also for one that cannot be read: a collector says so when it starts."""
    evaluator = score.evaluator or score.name
    named = score.cascade if isinstance(score.cascade, str) else RUBRIC_FOR.get(evaluator)
    try:
        if evaluator == "judge":
            return choose_rubric(**score.model_extra or {})
        return choose_rubric(named) if named else None
    except (ValueError, TypeError):
        return None


def scope_of(score: ScoreSettings, rubric: Rubric | None) -> Scope | None:
    if score.on or not rubric:
        return score.on
    return rubric.on or ("retriever" if rubric.per_document else None)


def meanings_of(wordings: Iterable[LabelUse], score: ScoreSettings | None) -> dict[str, bool]:
    """What an evaluator's labels mean. Its rubric also knows those that it has never given."""
    verdicts: dict[str, set[bool]] = {}
    for _, _, label, passed, _ in wordings:
        if label is not None and passed is not None:
            verdicts.setdefault(label.lower(), set()).add(passed)
    seen = {label: all(found) for label, found in verdicts.items() if len(found) == 1}
    rubric = score and rubric_of(score)
    return seen | ({name.lower(): rubric.passes(name) for name in rubric.labels} if rubric else {})


def question_of(score: ScoreSettings | None) -> str | None:
    """What a judge is asked, if its prompt opens with a question, so that people get the same."""
    if not score or (score.evaluator or score.name) != "judge" or not (rubric := rubric_of(score)):
        return None
    opening = PLACEHOLDER.split(rubric.prompt.strip().partition("\n\n")[0])[0]
    question, mark, _ = " ".join(opening.split()).partition("?")
    return question + mark if mark else None
