"""Where runs are kept."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spanscore.client.base import Client
from spanscore.client.location import Location
from spanscore.config.file import DEFAULT_FILE
from spanscore.service.store import Store

# A file's lock belongs to the whole process, so it cannot keep two threads apart.
_opening = threading.Lock()


class RunStore:
    def __init__(self, location: Location, config: Path | None = None) -> None:
        # The paths are made absolute, since an executor may change the working folder.
        self.location = replace(location, file=location.file.absolute())
        config = config or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)
        self._config = config and config.absolute()

    @contextmanager
    def client(self) -> Iterator[Client[Store]]:
        with _opening, self.location.store(self._config) as client:
            yield client
