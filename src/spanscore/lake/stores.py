"""Where a lake's files are kept. A file appears whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol
from uuid import uuid4

from spanscore.config.lake import LakeSettings
from spanscore.lake.extra import require
from spanscore.storage.errors import StorageError
from spanscore.util.files import sync

UNFINISHED = "_unfinished"


class FileStore(Protocol):
    """Names are relative, with slashes. A failure is an `OSError`."""

    uri: str

    def read(self, name: str) -> bytes | None: ...

    def create(self, name: str, data: bytes) -> bool:
        """False, with nothing changed, if the name is taken. Of two writers, one wins."""

    def put(self, name: str, content: BinaryIO) -> None: ...

    def fetch(self, name: str, folder: Path) -> Path:
        """The file on this machine. If that takes a copy, it is made in `folder`."""

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The names in top-level folders that begin so, and when each was written."""

    def delete(self, name: str) -> None: ...


def open_store(settings: LakeSettings) -> FileStore:
    """Touches neither the disk nor the network."""
    if not settings.path.startswith("s3://"):
        return Folder(Path(settings.path).expanduser().absolute())
    require("boto3", "A lake on S3")
    from spanscore.lake.s3 import Bucket

    return Bucket(settings.path, settings.endpoint)


@contextmanager
def explained(store: FileStore) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot use the lake at {store.uri}: {error}") from error


class Folder:
    def __init__(self, root: Path) -> None:
        self._root, self.uri = root, f"file://{root}"

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def create(self, name: str, data: bytes) -> bool:
        with self._staged(name, BytesIO(data)) as staged:
            try:
                os.link(staged, self._root / name)
            except FileExistsError:
                return False
        return True

    def put(self, name: str, content: BinaryIO) -> None:
        with self._staged(name, content) as staged:
            staged.replace(self._root / name)

    def fetch(self, name: str, folder: Path) -> Path:
        return self._root / name

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        for top in self._root.glob(f"{prefix}*"):
            for folder, _, names in os.walk(top):
                for path in (Path(folder, name) for name in names):
                    try:
                        yield path.relative_to(self._root).as_posix(), path.stat().st_mtime
                    except FileNotFoundError:
                        continue

    def delete(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def _staged(self, name: str, content: BinaryIO) -> Iterator[Path]:
        """A durable copy. The name that it is given is made durable too."""
        staged = self._root / UNFINISHED / uuid4().hex
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The owner decides who reads the lake, such as Trino, by its top folder's permissions.
        mode = stat.S_IMODE(self._root.stat().st_mode)
        for folder in (Path(UNFINISHED), *reversed(Path(name).parents[:-1])):
            with suppress(FileExistsError, PermissionError):
                (self._root / folder).mkdir()
                (self._root / folder).chmod(mode)
        try:
            with staged.open("wb") as file:
                shutil.copyfileobj(content, file)
            with suppress(PermissionError):
                staged.chmod(mode & 0o666)
            sync(staged)
            yield staged
            for folder in Path(name).parents:
                sync(self._root / folder)
        finally:
            staged.unlink(missing_ok=True)
