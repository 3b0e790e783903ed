"""Merges small bundles, rewrites those with rows that no longer count, and deletes old files."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator

from spanscore.lake.core import Lake, new_bundle
from spanscore.lake.files import DATA, GRACE_SECONDS, NAME, Bundle
from spanscore.lake.stores import UNFINISHED
from spanscore.storage.lake.parquet import rewrite, workshop
from spanscore.storage.lake.schema import CLAIMS, ERASED, VIEWS

# This many bundles of a like size become one, so a row is rewritten only a few times.
FAN_IN = 8
_SMALL_BYTES, _FULL_BYTES = 2**18, 256 * 2**20
_MOST_BUNDLES = 64
_STRUCK_SHARE = 0.25
_QUIET_SECONDS = 3600
_HISTORY_SECONDS = 86_400


def merge_once(lake: Lake) -> bool:
    """Returns whether there was anything to do."""
    chosen = next(_jobs(list(lake.bundles().values()), lake.writer), None)
    if chosen:
        merge(lake, chosen)
    return bool(chosen)


def sweep(lake: Lake) -> None:
    """Deletes files that were replaced, or that a crash left uncommitted, a while ago."""
    now = time.time()
    cutoff = now - GRACE_SECONDS
    old = [name for name, at in lake.store.listing(DATA) if at < cutoff and NAME.fullmatch(name)]
    old += (name for name, at in lake.store.listing(UNFINISHED) if at < cutoff)
    next(lake.attempts())
    for name in old:
        if name not in lake.log.files and lake.log.removed.get(name, 0) / 1000 < cutoff:
            lake.store.delete(name)
    lake.log.drop_history(before=now - _HISTORY_SECONDS)


def _jobs(bundles: list[Bundle], writer: str) -> Iterator[list[Bundle]]:
    """Any writer may merge anything. Sharing the bundles out only saves doing it twice."""
    quiet_since = time.time() - _QUIET_SECONDS
    active = [b.newest for b in bundles if b.newest.written_at >= quiet_since]
    busy_days = {file.day for file in active}
    takes_leftovers = all(writer <= file.writer for file in active)
    own = [
        b
        for b in bundles
        if (takes_leftovers if b.newest.written_at < quiet_since else b.newest.writer == writer)
    ]
    yield from ([bundle] for bundle in own if ERASED in bundle.parts)

    tiers = defaultdict(list)
    for bundle in sorted(own, key=lambda bundle: bundle.claims.first or 0):
        if bundle.size < _FULL_BYTES / 2:
            tier = int(math.log(max(1, bundle.size / _SMALL_BYTES), FAN_IN))
            tiers[bundle.day, bundle.family, tier if bundle.day in busy_days else 0].append(bundle)
    for (day, *_), alike in tiers.items():
        some = _as_many_as_fit(alike)
        if len(some) < len(alike) or len(some) >= (FAN_IN if day in busy_days else 2):
            yield some

    for bundle in own:
        if bundle.struck and bundle.struck.rows >= _STRUCK_SHARE * bundle.claims.rows:
            yield [bundle]


def _as_many_as_fit(bundles: list[Bundle]) -> list[Bundle]:
    size = 0
    return [b for b in bundles[:_MOST_BUNDLES] if (size := size + b.size) <= _FULL_BYTES]


def merge(lake: Lake, chosen: list[Bundle]) -> None:
    name, day, added = new_bundle(chosen[0].family), chosen[0].day, []
    with lake.folder() as folder, workshop(folder) as cursor:
        struck = [lake.store.fetch(b.struck.name, folder) for b in chosen if b.struck]
        for part in (CLAIMS, *VIEWS):
            paths = [
                lake.store.fetch(b.parts[part].name, folder) for b in chosen if part in b.parts
            ]
            if paths and (written := rewrite(cursor, paths, struck, folder)):
                added.append(lake.upload(written, day, part, name))
    replaced = {file.name: file for bundle in chosen for file in bundle.parts.values()}
    for bundles in lake.attempts():
        now = {f.name for b in chosen if b.name in bundles for f in bundles[b.name].parts.values()}
        # If another writer has merged one or struck more of its rows, this work is out of date.
        if now != replaced.keys() or lake.commit(added, list(replaced.values())):
            return
