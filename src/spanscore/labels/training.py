"""Fits a learned score to its labels, and decides whether the model is good enough to use."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain, zip_longest

from duckdb import DuckDBPyConnection as Cursor

from spanscore.labels.figures import Json, agreement
from spanscore.labels.items import Item
from spanscore.labels.kappa import Matrix
from spanscore.labels.thresholds import best_threshold
from spanscore.learning.evaluator import REVISION, UNITS, Lesson
from spanscore.learning.examples import Verdicts
from spanscore.learning.regression import FOLDS, Example, Fit
from spanscore.scoring.fitting import fit_examples, read_examples
from spanscore.scoring.stored_traces import load_traces
from spanscore.service.collector import Collector
from spanscore.storage import learning
from spanscore.storage.labels.verdicts import reviewers_labels
from spanscore.storage.learning import LabelledCase, LearnedModel
from spanscore.util.intervals import Z_95
from spanscore.util.plurals import counted

# A fit's time grows with the cube of this, and its memory with the square.
MOST_CASES = 2000
LEAST_OF_EACH = 10
# New traces are scored between two such batches.
_TRACES_AT_ONCE = 32


def train(collector: Collector, lesson: Lesson) -> Json:
    """Stores the model, unless the report has a `refusal`."""
    examples, unused = _examples(collector, lesson)
    passes = sum(example.passed for example in examples)
    report: Json = {
        "on": lesson.scope,
        "teacher": lesson.teacher,
        "passes": passes,
        "failures": len(examples) - passes,
        "sessions": len({example.session for example in examples}),
        "unused_traces": unused,
    }
    if refusal := _too_few(examples, lesson):
        return report | {"refusal": refusal}
    fitted = collector.scoring.with_models(partial(fit_examples, examples))
    report |= cross_validated(examples, fitted.held_out, lesson.false_alarms)
    if refusal := _too_weak(report, examples, lesson):
        return report | {"refusal": refusal}
    model = _model(lesson, examples, fitted, report["threshold"])
    collector.writer.write(partial(learning.add, lesson.name, model, report))
    return report | {"refusal": None}


def _verdicts(cursor: Cursor, lesson: Lesson) -> list[tuple[str, Verdicts]]:
    """By trace. People overrule the teacher, and their traces come first if there are too many."""
    items: dict[tuple[str, str | None], Item] = {}
    for label in reviewers_labels(cursor, lesson.name):
        key = label.trace_id, label.span_id
        items.setdefault(key, Item(*key, [])).labels.append(label)
    people: dict[str, dict[str | None, bool]] = defaultdict(dict)
    for trace_id, span_id in learning.dismissed(cursor, lesson.name):
        people[trace_id][span_id] = True
    for item in items.values():
        if item.people is not None:
            people[item.trace_id][item.span_id] = item.people
    taught: dict[str, dict[str | None, bool]] = defaultdict(dict)
    if lesson.teacher:
        for trace_id, span_id, passed in learning.verdicts_of(cursor, lesson.teacher, MOST_CASES):
            if trace_id not in people:
                taught[trace_id][span_id] = passed
    ordered: list[tuple[str, Verdicts]] = []
    for given in people, taught:
        # Failures are scarce, so the two kinds take turns.
        kinds = ([t for t in given.items() if all(t[1].values()) is ok] for ok in (False, True))
        ordered += filter(None, chain.from_iterable(zip_longest(*kinds)))
    return ordered


def _examples(collector: Collector, lesson: Lesson) -> tuple[list[Example], int]:
    """With the number of labelled traces that gave none."""
    with collector.database.cursor() as cursor:
        verdicts = _verdicts(cursor, lesson)
    examples: list[Example] = []
    read = 0
    while len(examples) < MOST_CASES and (given := dict(verdicts[read : read + _TRACES_AT_ONCE])):
        read += len(given)
        with collector.database.cursor() as cursor:
            traces = load_traces(cursor, given, with_sessions=lesson.scope == "conversation")
            labelled = [(trace, given[trace.stored.trace_id]) for trace in traces]
        task = partial(read_examples, labelled, lesson.scope, collector.settings.tools)
        examples += collector.scoring.with_models(task)
    return examples[:MOST_CASES], read - len({example.trace_id for example in examples})


def _sessions(examples: Sequence[Example]) -> list[int]:
    """How many have a pass, and how many a failure."""
    return [len({e.session for e in examples if e.passed is passed}) for passed in (True, False)]


def _too_few(examples: Sequence[Example], lesson: Lesson) -> str | None:
    counts, unit = Counter(example.passed for example in examples), UNITS[lesson.scope]
    more = f"Label more {unit}s under the name {lesson.name}"
    more += f", or let {lesson.teacher} score more traces." if lesson.teacher else "."
    if lesson.teacher and not examples:
        return (
            f"Its teacher, {lesson.teacher}, has no sure verdict on a stored trace. "
            "Check that name, and see why it is skipped with: spanscore doctor"
        )
    if min(counts[True], counts[False]) < LEAST_OF_EACH:
        return (
            f"It has {counted(counts[True], unit)} that passed and {counts[False]:,} that failed, "
            f"and needs at least {LEAST_OF_EACH} of each. A few hundred in all work well. {more}"
        )
    if (fewest := min(_sessions(examples))) < FOLDS:
        return (
            f"Its passes or its failures all come from {counted(fewest, 'session')}, and it takes "
            f"{FOLDS} to tell whether a model works on other sessions. {more}"
        )
    return None


def cross_validated(examples: Sequence[Example], scores: list[float], false_alarms: float) -> Json:
    points = [(score, example.passed) for score, example in zip(scores, examples, strict=True)]
    good, bad = (sorted(s for s, passed in points if passed is kind) for kind in (True, False))
    beaten = sum(bisect_left(bad, score) + bisect_right(bad, score) for score in good) / 2
    # One fewer than the share, so that it also holds on average for cases yet to come.
    allowed = max(0, math.floor(false_alarms * (len(good) + 1)) - 1)
    threshold = best_threshold(Counter(points), allowed)
    matrix = Matrix.of((score >= threshold, passed) for score, passed in points)
    return {"auc": beaten / len(good) / len(bad), "threshold": threshold, **agreement(matrix)}


def _too_weak(report: Json, examples: Sequence[Example], lesson: Lesson) -> str | None:
    # Mann and Whitney's bound. Cases of one session are alike, so sessions are counted.
    good, bad = _sessions(examples)
    by_chance = 0.5 + Z_95 * math.sqrt((good + bad + 1) / (12 * good * bad))
    if report["auc"] <= by_chance:
        return (
            f"It does not beat chance: its AUC is {report['auc']:.2f}, and with so many labels "
            f"guessing can reach {by_chance:.2f}. Label more, and check that reviewers agree."
        )
    if not report["matrix"]["both_fail"]:
        return (
            f"It beats chance, but catches no fault while it fails at most "
            f"{lesson.false_alarms:.1%} of good work. Label more, or raise false_alarms."
        )
    return None


def _model(lesson: Lesson, examples: list[Example], fitted: Fit, threshold: float) -> LearnedModel:
    each = zip(examples, fitted.held_out, fitted.sketches, strict=True)
    cases = {
        (e.trace_id, e.span_id): LabelledCase(e.trace_id, e.span_id, e.passed, held_out, sketch)
        for e, held_out, sketch in each
    }
    return LearnedModel(0, lesson.scope, REVISION, threshold, fitted.weights, fitted.bias, cases)
