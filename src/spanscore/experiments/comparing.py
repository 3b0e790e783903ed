"""`compare()`: two runs, wherever they are kept."""

from pathlib import Path

from spanscore.comparisons import Comparison, Run, compare_runs
from spanscore.comparisons.records import run_from
from spanscore.errors import InputError
from spanscore.experiments.place import PathLike, Place
from spanscore.storage.swapping import holds_nothing
from spanscore.traces.jsontext import loads

Reference = Run | PathLike


def compare(
    before: Reference,
    after: Reference,
    *,
    db: PathLike | None = None,
    url: str | None = None,
    token: str | None = None,
) -> Comparison:
    """Pair two runs' rows, and test each score for a change.

    A run is a result of `evaluate()`, a JSON report's path, or a stored run's id or name.
    `NAME` is the latest of that name, and `NAME~1` the one before it.
    """
    place = Place(db, url, token)
    return compare_runs(_run(before, place), _run(after, place))


def _run(reference: Reference, place: Place) -> Run:
    if isinstance(reference, Run):
        return reference
    if not isinstance(reference, str) or reference.lower().endswith(".json"):
        return _reported(Path(reference))
    if not place.url and holds_nothing(place.file):
        raise InputError(f"There is no database at {place.file}. Name yours with --db.")
    with place.opened() as call:
        return run_from(call("stored_experiment", {"run": reference}))


def _reported(path: Path) -> Run:
    try:
        records = loads(path.read_bytes())
        runs = list(map(run_from, records if isinstance(records, list) else [records]))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a JSON report of `spanscore eval`.") from None
    if len(runs) != 1:
        raise InputError(f"{path} holds {len(runs)} runs. Compare a report of one.")
    return runs[0]
