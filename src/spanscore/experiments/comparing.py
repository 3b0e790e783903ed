"""`compare()`: two runs, wherever they are kept."""

import os
from collections.abc import Sequence
from pathlib import Path

from spanscore.comparisons import Comparison, Run, compare_runs
from spanscore.comparisons.records import run_from
from spanscore.errors import InputError
from spanscore.experiments.recording import Place
from spanscore.traces.jsontext import loads

Reference = Run | str | os.PathLike[str]


def compare(
    before: Reference,
    after: Reference,
    *,
    db: str | os.PathLike[str] | None = None,
    url: str | None = None,
    token: str | None = None,
) -> Comparison:
    """Pair two runs' rows, and test each score for a change.

    A run is a result of `evaluate()`, a JSON report's path, or a stored run's id or name.
    `NAME` is the latest of that name, and `NAME~1` the one before it.
    """
    if db and url:
        raise InputError("Give db or url, not both.")
    place = Place(Path(db) if db else None, url, token or os.environ.get("SPANSCORE_TOKEN"))
    return compare_runs(*_runs([before, after], place))


def _runs(references: Sequence[Reference], place: Place) -> list[Run]:
    runs = [_at_hand(reference) for reference in references]
    if all(isinstance(run, Run) for run in runs):
        return [run for run in runs if isinstance(run, Run)]
    if not place.url and not place.file.exists():
        raise InputError(f"There is no database at {place.file}. Name yours with --db.")
    with place.opened() as call:
        return [
            run if isinstance(run, Run) else run_from(call("stored_experiment", {"run": run}))
            for run in runs
        ]


def _at_hand(reference: Reference) -> Run | str:
    if isinstance(reference, Run):
        return reference
    if isinstance(reference, str) and not reference.lower().endswith(".json"):
        return reference
    return _reported(Path(reference))


def _reported(path: Path) -> Run:
    try:
        records = loads(path.read_bytes())
        runs = [run_from(record) for record in records]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a JSON report of `spanscore eval`.") from None
    if len(runs) != 1:
        raise InputError(f"{path} holds {len(runs)} runs. Compare a report of one.")
    return runs[0]
