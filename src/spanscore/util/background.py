"""Work that a collector repeats for as long as it runs."""

import logging
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)

_STOP_SECONDS = 1


class BackgroundThread(threading.Thread):
    """One may be inside DuckDB when the process ends."""


class PeriodicTask:
    """Calls `step` on a thread: at once if it returned True, else after a pause.

    A step must be safe to abandon, since a slow one does not hold up the process's end.
    """

    def __init__(self, name: str, step: Callable[[], bool | None], pause: float) -> None:
        self._step, self._pause = step, pause
        self.stopping = threading.Event()
        # Why the last step failed, if it did.
        self.fault: str | None = None
        self._thread = BackgroundThread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self.stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while not self.stopping.is_set():
            try:
                more, self.fault = self._step(), None
            except Exception as error:
                if self.fault is None and not self.stopping.is_set():
                    log.error("%s is held up: %s", self._thread.name, error)
                more, self.fault = False, str(error)
            if not more:
                self.stopping.wait(self._pause)
