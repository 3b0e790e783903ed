"""One writer's hold on a lake."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from spanscore.config.lake import LakeSettings
from spanscore.lake.delta_log import DeltaLog
from spanscore.lake.files import GRACE_SECONDS, Bundle, LakeFile, bundles_of
from spanscore.lake.stores import FileStore, explained, open_store
from spanscore.storage.errors import StorageError
from spanscore.storage.lake.parquet import Written

_CACHE_BYTES = 2**30
_MOST_ATTEMPTS = 50


class Lake:
    def __init__(self, store: FileStore, scratch: Path, writer: str) -> None:
        """`writer` is a word that stays with a collector. It need not be unique."""
        self.store, self.writer, self._scratch = store, writer, scratch
        self.log = DeltaLog(store, scratch)
        self._cache = scratch / "cache"
        self._cache.mkdir()

    def bundles(self) -> dict[str, Bundle]:
        return bundles_of(self.log.files.values())

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    def upload(self, written: Written, day: str, part: str, bundle: str) -> LakeFile:
        """The file does not count until it is committed."""
        name = f"day={day}/part={part}/{bundle}.{self.writer}.{uuid4().hex[:12]}.parquet"
        began = time.time()
        with written.path.open("rb") as content:
            self.store.put(name, content)
        facts = written.path.stat().st_size, written.rows, began
        return LakeFile(
            name,
            day,
            part,
            bundle,
            self.writer,
            *facts,
            written.first,
            written.last,
            written.last_end,
        )

    def attempts(self) -> Iterator[dict[str, Bundle]]:
        """The lake as it now is, again and again, for a change that other writers may overtake."""
        lake_id = self.log.lake_id
        for attempt in range(_MOST_ATTEMPTS):
            time.sleep(random.uniform(0, 0.02 * attempt))
            self.log.refresh()
            if self.log.version < 0 or self.log.lake_id != lake_id:
                raise StorageError(f"The lake at {self.store.uri} went away during a change.")
            yield self.bundles()
        raise StorageError(f"Other collectors committed first {_MOST_ATTEMPTS} times in a row.")

    def commit(self, added: list[LakeFile], removed: list[LakeFile]) -> bool:
        if any(time.time() - file.written_at > GRACE_SECONDS / 2 for file in added):
            raise StorageError("A change took so long that its files may have been swept away.")
        return self.log.commit(added, removed)

    def cached(self, files: list[LakeFile]) -> list[Path]:
        """On this machine, until the next call."""
        paths = [self.store.fetch(file.name, self._cache) for file in files]
        others = sorted(set(self._cache.iterdir()) - set(paths), key=lambda p: -p.stat().st_mtime)
        room = _CACHE_BYTES
        for path in others:
            room -= path.stat().st_size
            if room < 0 or time.time() - path.stat().st_mtime > GRACE_SECONDS:
                path.unlink()
        return paths


def ensure_lake(settings: LakeSettings) -> str:
    """Creates an empty lake, or adds the columns that an older one lacks. Returns its address."""
    store = open_store(settings)
    with explained(store), TemporaryDirectory(prefix="spanscore-") as scratch:
        DeltaLog(store, Path(scratch)).create_or_upgrade()
    return store.uri


def new_bundle(family: str) -> str:
    return f"{family}-{uuid4().hex[:20]}"
