"""Adds a batch to the lake, and strikes the rows that it replaces, in one commit."""

import math
from collections.abc import Iterable
from pathlib import Path

from spanscore.lake.core import Lake, new_bundle
from spanscore.lake.files import Bundle, LakeFile, bundles_of
from spanscore.storage.lake.batch import ERASURES, LABELS, TRACES, LakeBatch, TimeSpan
from spanscore.storage.lake.parquet import workshop
from spanscore.storage.lake.schema import ERASED, SUPERSEDED

# How far from a trace's own time, in milliseconds, other rows of it are looked for.
_REACH = {TRACES: 10 * 60_000, ERASURES: 24 * 3_600_000}
_BUNDLES_AT_ONCE = 64


def append(lake: Lake, copied: Path) -> None:
    """`copied` holds what `extraction.copy_out` wrote. To append it twice changes no view."""
    with lake.folder() as folder, workshop(folder) as cursor:
        batch = LakeBatch(cursor, copied)
        added = []
        for family, day in batch.groups():
            bundle = new_bundle(family)
            for part, written in batch.write(family, day, bundle, folder):
                added.append(lake.upload(written, day, part, bundle))
        if not added:
            return
        periods, examined = batch.periods(), set[str]()
        for bundles in lake.attempts():
            rivals = _rivals((b for b in bundles.values() if b.name not in examined), periods)
            for start in range(0, len(rivals), _BUNDLES_AT_ONCE):
                some = {b.name: b.claims for b in rivals[start : start + _BUNDLES_AT_ONCE]}
                batch.add_rivals(dict(zip(some, lake.cached([*some.values()]), strict=True)))
            losing = batch.settle(gone=examined - bundles.keys())
            examined = set(bundles)
            bundles |= bundles_of(added)
            lists = [_strike(lake, batch, bundles[b], losing[b], folder) for b in losing]
            replaced = [old for name in losing if (old := bundles[name].struck)]
            if lake.commit(added + lists, replaced):
                return


def _strike(lake: Lake, batch: LakeBatch, bundle: Bundle, erased: bool, folder: Path) -> LakeFile:
    earlier = lake.cached([bundle.struck] if bundle.struck else [])
    part = ERASED if erased or ERASED in bundle.parts else SUPERSEDED
    written = batch.write_losers(bundle.name, earlier, folder)
    return lake.upload(written, bundle.day, part, bundle.name)


def _rivals(bundles: Iterable[Bundle], periods: list[TimeSpan]) -> list[Bundle]:
    """Those that may hold something of the batch's traces."""
    # A label or an erasure may come at any time, and from a collector that never saw the trace.
    timeless = {ERASURES, LABELS} if any(p.family != TRACES for p in periods) else {ERASURES}
    stretches = _stretches(periods)

    def is_near(claims: LakeFile) -> bool:
        if claims.first is None or claims.last_end is None:
            return True
        return any(low <= claims.last_end and claims.first <= high for low, high in stretches)

    return [
        b for b in bundles if (is_near(b.claims) if b.family == TRACES else b.family in timeless)
    ]


def _stretches(periods: list[TimeSpan]) -> list[tuple[float, float]]:
    """The times to search, with those that overlap joined."""
    wanted = sorted(
        (-math.inf, math.inf)
        if first is None or last is None
        else (first - _REACH[family], last + _REACH[family])
        for family, first, last in periods
        if family != LABELS
    )
    joined: list[tuple[float, float]] = []
    for low, high in wanted:
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    return joined
