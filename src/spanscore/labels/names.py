"""The name that a queue's labels go under, checked against the evaluators and the other queues."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from duckdb import DuckDBPyConnection as Cursor

from spanscore.evaluators.rules import ScoreSettings
from spanscore.labels.queues import question_for
from spanscore.storage.labels import verdicts
from spanscore.storage.labels.queues import Queue
from spanscore.util.errors import InputError

# How alike two names must be, for one to be taken for a slip of typing.
_SLIP = 0.85


def evaluator_names(cursor: Cursor, scores: Sequence[ScoreSettings]) -> set[str]:
    return {*verdicts.score_names(cursor), *(score.name for score in scores)}


def checked(queue: Queue, others: Sequence[Queue], evaluators: Collection[str]) -> Queue:
    """With no question of its own, a queue asks that of the others under its name."""
    if queue.score in evaluators and not {True, False} <= {*queue.labels.values()}:
        first, second, *_ = queue.labels
        raise InputError(
            f"To check {queue.score}, one label must pass and one must fail. "
            f"Say which, as in {first}=pass,{second}=fail."
        )
    siblings = [other for other in others if other.score == queue.score]
    if siblings and not queue.question:
        queue = queue._replace(question=siblings[0].question)
    # Queues of an earlier release may already differ among themselves.
    if siblings and not any(_asks_the_same(queue, other) for other in siblings):
        other = siblings[0]
        raise InputError(
            f"The queue {other.name!r} keeps its answers under the name {queue.score}, and these "
            f"would replace them. It asks {question_for(other)!r}, with the labels "
            f"{', '.join(other.labels)}. Ask the same, or choose another name for the score."
        )
    if not (queue.question or siblings) and (meant := _meant(queue.score, evaluators)):
        raise InputError(
            f"There is no score {queue.score!r}. Did you mean {meant}? "
            "If the name is your own, give the queue a question."
        )
    return queue


def notes_on(queue: Queue, evaluators: Collection[str]) -> list[str]:
    """What whoever made the queue may not have intended."""
    notes = []
    if queue.score not in evaluators:
        meant = _meant(queue.score, evaluators)
        notes.append(
            f"No evaluator has the name {queue.score}, so these labels check no score."
            + (f" Did you mean {meant}?" if meant else "")
        )
    if all(passes is None for passes in queue.labels.values()):
        first, second, *_ = queue.labels
        notes.append(
            "No label means pass or fail, so they are only counted. "
            f"For a pass rate, make the queue with {first}=pass,{second}=fail."
        )
    return notes


def _asks_the_same(queue: Queue, other: Queue) -> bool:
    """A word such as "unsure" may be added, but none may change its meaning."""
    own, others = ({w.lower(): p for w, p in each.labels.items()} for each in (queue, other))
    shared = own.keys() & others.keys()
    are_verdicts = all(any(meanings.values()) for meanings in (own, others))
    return (
        question_for(queue).casefold().split() == question_for(other).casefold().split()
        and (bool(shared) or are_verdicts)
        and all(own[word] == others[word] for word in shared)
    )


def _meant(name: str, evaluators: Collection[str]) -> str | None:
    close = get_close_matches(name.lower(), evaluators, 1, _SLIP)
    return close[0] if close and name not in evaluators else None
