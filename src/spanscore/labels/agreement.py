"""Each evaluator beside reviewers' labels."""

from collections.abc import Iterator, Sequence
from functools import partial

from duckdb import DuckDBPyConnection as Cursor

from spanscore.evaluators.rules import ScoreSettings
from spanscore.labels.figures import Json, figures
from spanscore.labels.items import Item
from spanscore.labels.labelled_set import AgreementRequest, LabelledSet
from spanscore.labels.pass_rates import TrafficSample, pass_rate
from spanscore.storage.labels import queues
from spanscore.storage.labels import verdicts as stored
from spanscore.storage.learning import names_a_model

_OWN_THRESHOLD = "A learned score chooses its own. To move it, change false_alarms and learn again."


def report(cursor: Cursor, asked: AgreementRequest, scores: Sequence[ScoreSettings]) -> Json:
    labelled = LabelledSet(cursor, asked, scores, with_dismissals=True)
    entries: list[Json] = []
    for name, items in labelled.items(labelled.names()).items():
        entries += _entries(cursor, labelled, name, items, asked)
    listed = [found for entry in entries for found in entry["disagreements"]]
    listed += [found for entry in entries for found in entry["reviewers"]["differences"]]
    texts = stored.excerpts(cursor, {found["trace_id"] for found in listed})
    for found in listed:
        found["input"], found["output"] = texts.get(found["trace_id"], (None, None))
    return {
        "scores": entries,
        "unlabelled": [name for name in labelled.scored if not labelled.labels_for(name)],
        "feedback": [counts._asdict() for counts in stored.feedback(cursor)],
    }


def _entries(
    cursor: Cursor, labelled: LabelledSet, name: str, items: list[Item], asked: AgreementRequest
) -> Iterator[Json]:
    """One for each version of the rule, the newest first: two versions are two evaluators."""
    label, wordings = labelled.label_name(name), labelled.wordings(name)
    own_queues = [queue for queue in labelled.queues if queue.score == label]
    for version, group in _by_version(items, wordings).items():
        entry: Json = {"name": name, "label": label, "version": version}
        entry["has_evaluator"] = bool(wordings)
        entry["current"] = not wordings or version == wordings[0].version
        entry |= figures(group, asked.limit, asked.offset)
        if names_a_model(version):
            entry |= {"threshold": None, "threshold_note": _OWN_THRESHOLD}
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
        traffic = TrafficSample(
            name, decided, partial(queues.verdict_counts, cursor, name, version)
        )
        # Only false alarms are dismissed, so dismissals would flatter an estimate.
        own, everyones = ([it for it in some if not it.is_dismissal] for some in (group, items))
        yield entry | pass_rate(own, everyones, own_queues, traffic, asked.assume_random)


def _caveats(
    items: list[Item], own_queues: list[queues.Queue], in_prompt: set[str | None]
) -> Iterator[str]:
    compared = [item.trace_id for item in items if item.verdicts]
    if count := sum(item.is_dismissal for item in items if item.verdicts):
        yield (
            f"{count:,} of the false alarms were dismissed or muted, and not labelled. Nobody "
            "dismisses a right verdict, so a random queue's own figures are fairer."
        )
    picked, drawn = (
        {trace_id for q in own_queues if q.is_unbiased is is_unbiased for trace_id in q.trace_ids}
        for is_unbiased in (False, True)
    )
    if count := sum(trace_id in picked and trace_id not in drawn for trace_id in compared):
        yield f"A filter picked {count:,} of these, so kappa may not hold for other traffic."
    if count := sum(item.deciding.is_superseded for item in items if item.verdicts):
        yield (
            f"Ground truth has since changed the verdict on {count:,} of these. "
            "They count with the verdict that they had before."
        )
    if count := sum(trace_id in in_prompt for trace_id in compared):
        yield (
            f"The judge's prompt now has {count:,} of these as examples, which flatters it once "
            "they are scored again. `spanscore agreement --try` judges each without its own."
        )


def _by_version(items: list[Item], wordings: list[stored.LabelUse]) -> dict[str | None, list[Item]]:
    groups: dict[str | None, list[Item]] = {wording.version: [] for wording in wordings}
    for item in items:
        if item.results:
            groups.setdefault(item.results[0].version, []).append(item)
    groups = {v: group for v, group in groups.items() if group} or {next(iter(groups), None): []}
    # Those with no result are counted once, beside the newest.
    next(iter(groups.values())).extend(item for item in items if not item.results)
    return groups
