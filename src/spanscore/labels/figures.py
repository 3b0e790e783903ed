"""What a set of labelled items says about an evaluator, as JSON with its caveats in words."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

from spanscore.labels.items import Item, wording
from spanscore.labels.kappa import Matrix, cohen, kappa_interval, krippendorff, share
from spanscore.labels.thresholds import FOLDS, tune

Json = dict[str, Any]

ANONYMOUS = "(no name)"
_ENOUGH = 20
_MOST_PAIRS = 15
_MOST_WORDS = 30
_LEFT_OUT = {
    "split": "on which the reviewers are evenly split",
    "no_verdict": "whose label means neither pass nor fail",
    "skipped": "that the evaluator skipped",
    "failed": "on which the evaluator broke",
    "no_pass_mark": "whose score neither passes nor fails",
    "not_scored": "with no result of this name",
}


def figures(items: Sequence[Item], limit: int, offset: int = 0) -> Json:
    """`limit` and `offset` choose the disagreements to list."""
    listed = slice(offset, offset + limit)
    words = Counter(wording(label) for item in items for label in item.labels)
    verdicts = [item.verdicts for item in items]
    matrix = Matrix.of(filter(None, verdicts))
    reasons = Counter(i.why_left_out for i, both in zip(items, verdicts, strict=True) if not both)
    wrong = [item for item in items if item.is_disagreement]
    return {
        "labelled": len(items),
        "counts": {word: count for word, count in words.most_common(_MOST_WORDS) if word},
        **agreement(matrix),
        "left_out": {reason: reasons[reason] for reason in _LEFT_OUT},
        "reading": _reading(matrix),
        "notes": _notes(matrix, reasons),
        "reviewers": _among_reviewers(items, listed),
        **_threshold(items, matrix),
        "disagreements": [_disagreement(item) for item in by_turns(wrong)[listed]],
    }


def agreement(matrix: Matrix) -> Json:
    return {
        "compared": sum(matrix),
        "matrix": matrix._asdict(),
        "accuracy": matrix.accuracy,
        "faults_caught": share(matrix.both_fail, matrix.both_fail + matrix.false_pass),
        "false_alarms": share(matrix.false_fail, matrix.false_fail + matrix.both_pass),
        "kappa": matrix.kappa,
        "kappa_interval": kappa_interval(matrix),
    }


def by_turns(wrong: Sequence[Item]) -> list[Item]:
    """False passes and false fails alternately, each with the evaluator's surest first."""
    passes = sorted((i for i in wrong if i.machine), key=lambda item: -(item.score or 0))
    fails = sorted((i for i in wrong if not i.machine), key=lambda item: item.score or 0)
    ranked = [*enumerate(passes), *enumerate(fails)]
    return [item for _, item in sorted(ranked, key=lambda entry: entry[0])]


def _one_sided(matrix: Matrix) -> str | None:
    if not matrix.false_pass + matrix.both_fail:
        return "People passed everything, so nothing shows whether the evaluator catches faults."
    if not matrix.both_pass + matrix.false_fail:
        return "People failed everything, so nothing shows whether the evaluator passes good work."
    return None


def _reading(matrix: Matrix) -> str:
    interval = kappa_interval(matrix)
    if not sum(matrix):
        return "nothing to compare"
    if sum(matrix) < _ENOUGH:
        return "too few labels"
    if interval is None or _one_sided(matrix):
        return "one verdict only"
    low, high = interval
    if low >= 0.6:
        return "agrees well"
    if low >= 0.3:
        return "agrees in part"
    return "agrees poorly" if high < 0.4 else "not clear yet"


def _notes(matrix: Matrix, reasons: Counter[str]) -> list[str]:
    notes, compared = [], sum(matrix)
    if counts := [f"{reasons[key]:,} {words}" for key, words in _LEFT_OUT.items() if reasons[key]]:
        notes.append(f"Left out: {'; '.join(counts)}.")
    if reasons["split"] and compared:
        notes.append("Split cases tend to be the hard ones, so the rest may flatter the evaluator.")
    if 0 < compared < _ENOUGH:
        notes.append(f"With fewer than {_ENOUGH} labels, these figures may be far off.")
    if compared and (one_sided := _one_sided(matrix)):
        notes.append(f"{one_sided} Kappa says nothing here.")
    return notes


def _among_reviewers(items: Sequence[Item], listed: slice) -> Json:
    """On pass or fail; or on the labels' words, where none of them means either."""
    items = [item for item in items if not item.is_dismissal]
    has_verdicts = any(label.passed is not None for item in items for label in item.labels)
    names: set[str] = set()
    shared, differing = [], []
    pairs: dict[tuple[str, str], list[tuple[Hashable, Hashable]]] = defaultdict(list)
    for item in items:
        said = {
            label.author or ANONYMOUS: label.passed if has_verdicts else wording(label)
            for label in item.labels
        }
        names.update(said)
        answers = {name: answer for name, answer in said.items() if answer is not None}
        if len(answers) > 1:
            shared.append(list(answers.values()))
            if len(set(shared[-1])) > 1:
                differing.append(item)
            for first, second in combinations(sorted(answers), 2):
                pairs[first, second].append((answers[first], answers[second]))
    busiest = sorted(pairs.items(), key=lambda entry: (-len(entry[1]), entry[0]))[:_MOST_PAIRS]
    return {
        "names": sorted(names),
        "shared": len(shared),
        "agreement": _equal_share([both for found in pairs.values() for both in found]),
        "alpha": krippendorff(shared),
        "differ": len(differing),
        "differ_on": list(dict.fromkeys(item.trace_id for item in differing[listed])),
        "differences": [{"trace_id": i.trace_id, "labels": _said(i)} for i in differing[listed]],
        "pairs": [
            {
                "names": two,
                "shared": len(both),
                "agreement": _equal_share(both),
                "kappa": cohen(both),
            }
            for two, both in busiest
        ],
    }


def _equal_share(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    return share(sum(first == second for first, second in pairs), len(pairs))


def _threshold(items: Sequence[Item], current: Matrix) -> Json:
    found = ((item.score, item.people) for item in items)
    points = [
        (score, passed) for score, passed in found if score is not None and passed is not None
    ]
    if not (tuned := tune(points)):
        note = (
            f"A threshold needs {FOLDS} cases that people passed and {FOLDS} that they failed, "
            "with scores that differ."
        )
        return {"threshold": None, "threshold_note": note}
    gain = (tuned.held_out.kappa or 0) - (current.kappa or 0)
    note = (
        "On labels that did not choose it, this agrees better than the present verdicts."
        if gain >= 0.05
        else "On labels that did not choose it, this is no clear gain. Keep the present one."
    )
    best = {
        "best": tuned.threshold,
        "kappa": tuned.held_out.kappa,
        "accuracy": tuned.held_out.accuracy,
        "folds": FOLDS,
        "fold_range": tuned.spread,
    }
    return {"threshold": best, "threshold_note": note}


def _disagreement(item: Item) -> Json:
    result = item.deciding
    return {
        "trace_id": item.trace_id,
        "span_id": result.span_id,
        "kind": "false_pass" if item.machine else "false_fail",
        "score": item.score,
        "label": result.label,
        "explanation": result.explanation,
        "labels": _said(item),
    }


def _said(item: Item) -> list[Json]:
    return [
        {"author": it.author, "label": wording(it), "passed": it.passed, "note": it.note}
        for it in item.labels
    ]
