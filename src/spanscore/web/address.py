"""A note beside the database, by which a command given `--db` finds the server that holds it."""

import json
import os
from pathlib import Path
from typing import NamedTuple


class Address(NamedTuple):
    url: str
    token: str | None = None
    # The server's own certificate, which is then trusted whatever names it is for.
    certificate: str | None = None


def leave_address(database: Path, address: Address) -> None:
    remove_address(database)
    descriptor = os.open(_note(database), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w") as note:
        json.dump(address._asdict(), note)


def find_address(database: Path) -> Address | None:
    try:
        return Address(**json.loads(_note(database).read_text()))
    except (OSError, ValueError, TypeError):
        return None


def remove_address(database: Path) -> None:
    _note(database).unlink(missing_ok=True)


def _note(database: Path) -> Path:
    real = database.resolve()
    return real.with_name(f"{real.name}.server")
