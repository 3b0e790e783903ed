"""A note beside the database, by which a command given `--db` finds the server that holds it."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


class Address(NamedTuple):
    url: str
    token: str | None = None
    # The server's own certificate, which is then trusted whatever names it is for.
    certificate: str | None = None


@contextmanager
def address_left(database: Path, address: Address) -> Iterator[None]:
    """The server keeps the note locked, so an unlocked note is known to be stale."""
    path = _note(database)
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        json.dump(address._asdict(), note)
        note.flush()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def find_address(database: Path) -> Address | None:
    """The address of the running server that holds the file, if there is one."""
    with suppress(OSError, ValueError, TypeError), _note(database).open() as note:
        try:
            fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Address(**json.load(note))
    return None


def _note(database: Path) -> Path:
    real = database.resolve()
    return real.with_name(f"{real.name}.server")
