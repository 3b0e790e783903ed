"""A note beside the database, by which a command given `--db` finds the server that holds it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spanscore.util.locks import try_lock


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
    path.touch(mode=0o600, exist_ok=False)
    try:
        path.write_text(json.dumps(address._asdict()))
        while True:
            with try_lock(path) as is_ours:
                if is_ours:
                    yield
                    return
            # A command is looking at it.
            time.sleep(0.01)
    finally:
        path.unlink(missing_ok=True)


def find_address(database: Path) -> Address | None:
    """The address of the running server that holds the file, if there is one."""
    path = _note(database)
    with suppress(OSError, ValueError, TypeError), try_lock(path, shared=True) as is_stale:
        return None if is_stale else Address(**json.loads(path.read_text()))
    return None


def _note(database: Path) -> Path:
    real = database.resolve()
    return real.with_name(f"{real.name}.server")
