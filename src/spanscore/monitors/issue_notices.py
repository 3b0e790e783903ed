"""Tells a webhook of new and regressed issues, all that are due in one message."""

import time
from collections.abc import Callable
from functools import partial
from uuid import uuid4

from spanscore.storage import journal
from spanscore.storage.database import Database
from spanscore.storage.issues import notices
from spanscore.storage.monitors.alerts import Announcement
from spanscore.storage.writer import Writer

_MOST_MESSAGES, _IN_SECONDS = 3, 1800
_CHECK_SECONDS = 5
# A check reads every failure, so a large database is checked less often.
_REST_FOR_EACH_SECOND = 50
# Time alone can make an issue due.
_LONGEST_REST_SECONDS = 60


class IssueNotices:
    def __init__(
        self, database: Database, writer: Writer, webhook: str, send: Callable[[Announcement], None]
    ) -> None:
        """`webhook` is the key of the one that `send` queues for."""
        self._database, self._writer, self._webhook, self._send = database, writer, webhook, send
        self._position, self._not_before = -1, 0.0

    def paced_step(self) -> None:
        if (began := time.monotonic()) < self._not_before:
            return
        with self._database.cursor() as cursor:
            position = journal.last_position(cursor)
        if position == self._position and began < self._not_before + _LONGEST_REST_SECONDS:
            return
        try:
            self.step(time.time())
            self._position = position
        finally:
            rest = _REST_FOR_EACH_SECOND * (time.monotonic() - began)
            self._not_before = began + max(_CHECK_SECONDS, rest)

    def step(self, now: float) -> None:
        with self._database.cursor() as cursor:
            has_room = notices.sent_since(cursor, now - _IN_SECONDS) < _MOST_MESSAGES
            due = notices.due(cursor) if has_room else []
        if due:
            notice = Announcement(uuid4().hex, notices.STATE, self._webhook, now)
            self._writer.write(partial(notices.save, notice, due))
            self._send(notice)
