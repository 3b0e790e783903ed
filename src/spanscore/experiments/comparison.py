"""`compare()`: two runs, wherever they are kept."""

from pathlib import Path

from spanscore.api.experiments import stored_experiment
from spanscore.client.location import Location, PathLike
from spanscore.comparisons import Comparison, Run, compare_runs
from spanscore.comparisons.records import run_from
from spanscore.experiments.run_store import RunStore
from spanscore.traces.jsontext import loads
from spanscore.util.errors import InputError
from spanscore.util.text import decode_text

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
    store = RunStore(Location.of(db, url, token))
    return compare_runs(_run(before, store), _run(after, store))


def _run(reference: Reference, store: RunStore) -> Run:
    if isinstance(reference, Run):
        return reference
    if not isinstance(reference, str) or reference.lower().endswith(".json"):
        return _reported(Path(reference))
    store.location.existing()
    with store.client() as client:
        return run_from(client.call(stored_experiment, {"run": reference}))


def _reported(path: Path) -> Run:
    try:
        records = loads(decode_text(path.read_bytes()))
        runs = list(map(run_from, records if isinstance(records, list) else [records]))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a JSON report of `spanscore eval`.") from None
    if len(runs) != 1:
        raise InputError(f"{path} holds {len(runs)} runs. Compare a report of one.")
    return runs[0]
