"""The judge's client: usable from any thread or event loop, and idle until first asked."""

import asyncio
import threading
import weakref
from pathlib import Path

from spanscore.evaluators import lanes
from spanscore.evaluators.judge.prompts import Question
from spanscore.evaluators.judge.session import Answer, Session
from spanscore.evaluators.judge.settings import JudgeSettings


class Judge:
    """Asks one model for verdicts. `state_path` keeps them, and the day's spending, on disk.

    Calls run on an event loop of the judge's own. Connections, the limit on concurrency and
    shared calls thus outlive a caller's loop, and a blocked caller cannot cause a time-out.
    """

    def __init__(self, settings: JudgeSettings, state_path: Path | None = None) -> None:
        self.settings = settings
        self._state_path = state_path
        self._starting = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, Session] | None = None

    async def ask(self, question: Question) -> Answer:
        lanes.require(lanes.Lane.JUDGE)
        loop, session = self._start()
        future = asyncio.run_coroutine_threadsafe(session.ask(question), loop)
        return await asyncio.wrap_future(future)

    def _start(self) -> tuple[asyncio.AbstractEventLoop, Session]:
        with self._starting:
            if self._running is None:
                loop, session = asyncio.new_event_loop(), Session(self.settings, self._state_path)
                threading.Thread(
                    target=_serve, args=(loop, session), name="judge", daemon=True
                ).start()
                weakref.finalize(self, loop.call_soon_threadsafe, loop.stop).atexit = False
                self._running = loop, session
            return self._running


def _serve(loop: asyncio.AbstractEventLoop, session: Session) -> None:
    loop.run_forever()
    loop.run_until_complete(session.close())
    loop.close()
