"""Where runs are kept: a database file, or a collector."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spanscore.collector.settings import DEFAULT_FILE
from spanscore.errors import InputError
from spanscore.places import Operator, operator
from spanscore.web.address import find_address

PathLike = str | os.PathLike[str]

# A file's lock belongs to the whole process, so it cannot keep two threads apart.
_opening = threading.Lock()


class Place:
    def __init__(
        self, db: PathLike | None, url: str | None, token: str | None, config: Path | None = None
    ) -> None:
        if db and url:
            raise InputError("Give db or url, not both.")
        self.url, self._token = url, token or os.environ.get("SPANSCORE_TOKEN")
        # Absolute, since an executor may change the working folder.
        self.file = Path(db or "spanscore.duckdb").expanduser().absolute()
        config = config or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)
        self._config = config and config.absolute()

    @contextmanager
    def opened(self) -> Iterator[Operator]:
        with _opening, operator(self.file, self.url, self._token, self._config) as call:
            yield call

    def server(self) -> str | None:
        if self.url:
            return self.url.rstrip("/")
        address = find_address(self.file)
        return address.url if address else None
