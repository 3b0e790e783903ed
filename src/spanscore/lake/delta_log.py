"""Which of a lake's files count, as a Delta Lake transaction log.

A commit is the next numbered file, and only one writer can create it. That is all the agreement
that collectors need. See https://github.com/delta-io/delta/blob/master/PROTOCOL.md.
"""

import json
import re
import time
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from spanscore.lake.files import DATA, GRACE_SECONDS, LakeFile
from spanscore.lake.stores import FileStore
from spanscore.storage.errors import StorageError
from spanscore.storage.lake.checkpoints import read_checkpoint, write_checkpoint
from spanscore.storage.lake.schema import PARTITIONS, delta_fields

Action = dict[str, Any]

LOG = "_delta_log"
CHECKPOINT_COMMITS = 50
_POINTER = f"{LOG}/_last_checkpoint"
_FORMAT = {"spanscore.format": "1"}


class DeltaLog:
    def __init__(self, store: FileStore, scratch: Path) -> None:
        self._store, self._scratch = store, scratch
        self._forget()

    def _forget(self) -> None:
        self.version, self._checkpointed = -1, 0
        self.files: dict[str, LakeFile] = {}
        # When each was taken out, in milliseconds.
        self.removed: dict[str, int] = {}
        self._header: Action = {}
        self._latest: bytes | None = None

    @property
    def lake_id(self) -> str:
        return str(self._header["metaData"]["id"])

    def refresh(self) -> None:
        """Reads what others have committed. `version` stays at -1 where there is no lake."""
        try:
            self._catch_up()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            after = self.version
            self._forget()
            raise StorageError(
                f"The log in {self._store.uri}/{LOG} cannot be read past version {after}: {error!r}"
            ) from error

    def create_or_upgrade(self) -> None:
        self.refresh()
        if self.version < 0:
            self._create()
        while (table := _with_all_columns(self._header["metaData"])) is not None:
            if not self._commit([{"metaData": table}]):
                self.refresh()

    def commit(self, added: Iterable[LakeFile], removed: Iterable[LakeFile]) -> bool:
        """False if another writer came first. Then refresh, and decide again."""
        gone = {"deletionTimestamp": _now_ms(), "dataChange": True}
        actions: list[Action] = [{"add": file.as_action()} for file in added]
        return self._commit(actions + [{"remove": {"path": f.name, **gone}} for f in removed])

    def checkpoint_if_due(self) -> None:
        """Saves readers from going through every commit."""
        if self.version - self._checkpointed < CHECKPOINT_COMMITS:
            return
        self._checkpointed = self._last_checkpoint() or 0
        if self.version - self._checkpointed < CHECKPOINT_COMMITS:
            return
        cutoff = _now_ms() - GRACE_SECONDS * 1000
        self.removed = {name: at for name, at in self.removed.items() if at >= cutoff}
        actions = [{kind: fields} for kind, fields in self._header.items()]
        actions += ({"add": file.as_action()} for file in self.files.values())
        actions += (
            {"remove": {"path": name, "deletionTimestamp": at, "dataChange": False}}
            for name, at in self.removed.items()
        )
        with (
            TemporaryDirectory(dir=self._scratch) as folder,
            write_checkpoint(_lines(actions), Path(folder)).open("rb") as content,
        ):
            self._store.put(_checkpoint(self.version), content)
        pointer = {"version": self.version, "size": len(actions)}
        self._store.put(_POINTER, BytesIO(json.dumps(pointer).encode()))
        self._checkpointed = self.version

    def drop_history(self, before: float) -> None:
        """Oldest first, so that whoever still finds a commit finds all the later ones."""
        needed = self._last_checkpoint() or 0
        for name, written_at in sorted(self._store.listing(LOG)):
            if found := re.match(rf"{LOG}/(\d{{20}})\.", name):
                if written_at >= before or int(found[1]) >= needed:
                    return
                self._store.delete(name)

    def _create(self) -> None:
        # A new log would disown these files, and they would then be swept away.
        in_use = any(next(self._store.listing(prefix), None) for prefix in (LOG, DATA))
        if not in_use:
            self._commit(_first_actions())
        self.refresh()
        if self.version < 0:
            raise StorageError(
                f"{self._store.uri} holds partitions, but no whole {LOG}. "
                "Put the log back, or choose an empty place."
            )

    def _catch_up(self) -> None:
        # The lake may have been replaced, or this part of its history dropped.
        if not self._latest or self._store.read(_commit(self.version)) != self._latest:
            self._forget()
            if (version := self._last_checkpoint()) is not None:
                with TemporaryDirectory(dir=self._scratch) as name:
                    path = self._store.fetch(_checkpoint(version), Path(name))
                    self._apply(read_checkpoint(path, Path(name)))
                self.version = self._checkpointed = version
                self._latest = self._store.read(_commit(version))
        while (lines := self._store.read(_commit(self.version + 1))) is not None:
            self._advance(lines)

    def _commit(self, actions: list[Action]) -> bool:
        about = {"timestamp": _now_ms(), "engineInfo": "spanscore", "txnId": str(uuid4())}
        name, lines = _commit(self.version + 1), _lines([{"commitInfo": about}, *actions])
        # A request that was repeated after a lost reply finds its own commit.
        if not self._store.create(name, lines) and self._store.read(name) != lines:
            return False
        self._advance(lines)
        return True

    def _advance(self, lines: bytes) -> None:
        self._apply(json.loads(line) for line in lines.splitlines() if line.strip())
        self.version, self._latest = self.version + 1, lines

    def _apply(self, actions: Iterable[Action]) -> None:
        for action in actions:
            if table := action.get("metaData"):
                self._check_format(table)
            self._header |= {k: action[k] for k in ("protocol", "metaData") if action.get(k)}
            if added := action.get("add"):
                self.files[added["path"]] = LakeFile.from_action(added)
            if removed := action.get("remove"):
                self.files.pop(removed["path"], None)
                self.removed[removed["path"]] = removed["deletionTimestamp"]

    def _check_format(self, table: Action) -> None:
        if not _FORMAT.items() <= table["configuration"].items():
            raise StorageError(
                f"{self._store.uri} holds a Delta table of another program, or of a newer "
                "spanscore. It was not changed."
            )

    def _last_checkpoint(self) -> int | None:
        pointer = self._store.read(_POINTER)
        return None if pointer is None else int(json.loads(pointer)["version"])


def _first_actions() -> list[Action]:
    table = {
        "id": str(uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": delta_fields()}),
        "partitionColumns": PARTITIONS,
        "configuration": _FORMAT,
        "createdTime": _now_ms(),
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": table}]


def _with_all_columns(table: Action) -> Action | None:
    """None if it has them. Columns are only ever added, so collectors may differ in version."""
    schema = json.loads(table["schemaString"])
    known = {field["name"] for field in schema["fields"]}
    added = [field for field in delta_fields() if field["name"] not in known]
    schema["fields"] += added
    return table | {"schemaString": json.dumps(schema)} if added else None


def _commit(version: int) -> str:
    return f"{LOG}/{version:020}.json"


def _checkpoint(version: int) -> str:
    return f"{LOG}/{version:020}.checkpoint.parquet"


def _lines(actions: list[Action]) -> bytes:
    return "".join(json.dumps(action) + "\n" for action in actions).encode()


def _now_ms() -> int:
    return int(time.time() * 1000)
