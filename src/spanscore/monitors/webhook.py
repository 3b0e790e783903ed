"""Sends one webhook its announcements, in order, until it accepts each."""

import logging
import ssl
import time
from collections import deque
from functools import partial
from typing import NamedTuple

import httpx2

from spanscore.monitors.message import notice_body, webhook_body
from spanscore.storage.database import Database
from spanscore.storage.issues import notices
from spanscore.storage.monitors import alerts
from spanscore.storage.monitors.alerts import Announcement
from spanscore.storage.writer import Writer
from spanscore.util.http import retry_after

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 60
_LONGEST_ASKED_PAUSE_SECONDS = 600
_GIVE_UP_SECONDS = 86_400
# The message itself is refused, and must not hold up those behind it.
_BAD_MESSAGE = (400, 413, 422)
_BAD_MESSAGE_TRIES = 5


class _Failure(NamedTuple):
    # Never the URL, which is the secret.
    cause: str
    status: int | None = None
    retry_after: float = 0


class WebhookSender:
    def __init__(self, url: str, base_url: str, database: Database, writer: Writer) -> None:
        self._url, self._base_url = url, base_url
        self._database, self._writer = database, writer
        # A copy of its rows in the outbox.
        self.queue: deque[Announcement] = deque()
        self._added: set[Announcement] = set()
        self._is_sent = False
        self._tries, self._not_before = 0, 0.0
        self.failures = 0

    def add(self, announcement: Announcement) -> None:
        """The outbox is read again after a fault, so one may be added twice."""
        if announcement not in self._added:
            self._added.add(announcement)
            self.queue.append(announcement)

    def step(self) -> bool:
        if not self.queue or time.monotonic() < self._not_before:
            return False
        announcement = self.queue[0]
        # If striking it off fails, it is not sent again for that.
        self._is_sent = self._is_sent or self._attempt(announcement)
        if not self._is_sent:
            return False
        self._writer.write(partial(alerts.withdraw, announcement))
        self.queue.popleft()
        self._is_sent, self._tries = False, 0
        return True

    def _attempt(self, announcement: Announcement) -> bool:
        """Says whether the announcement is done with."""
        alert_id, state, _, queued_at = announcement
        with self._database.cursor() as cursor:
            if state == notices.STATE:
                issues = notices.issues_in(cursor, alert_id)
                body = notice_body(alert_id, issues, self._base_url) if issues else None
                monitor = "issues"
            else:
                alert = alerts.alert(cursor, alert_id)
                body = webhook_body(alert, state, self._base_url) if alert else None
                monitor = alert["monitor"] if alert else ""
        if body is None:
            return True
        failure = self._post(body, f"{alert_id}-{state}")
        if failure is None:
            return True
        self._tries, self.failures = self._tries + 1, self.failures + 1
        whose = f"A webhook of [{monitor}]"
        is_bad = failure.status in _BAD_MESSAGE and self._tries >= _BAD_MESSAGE_TRIES
        if is_bad or time.time() - queued_at > _GIVE_UP_SECONDS:
            log.error("%s will not get alert %s: %s.", whose, alert_id, failure.cause)
            return True
        if self._tries == 1:
            log.warning("%s did not take an alert, and is tried again: %s.", whose, failure.cause)
        pause = min(2 ** (self._tries - 1), _LONGEST_PAUSE_SECONDS)
        asked = min(failure.retry_after, _LONGEST_ASKED_PAUSE_SECONDS)
        self._not_before = time.monotonic() + max(pause, asked)
        return False

    def _post(self, body: bytes, key: str) -> _Failure | None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        try:
            # No redirect is followed, so span text goes only to the configured address.
            with httpx2.stream(
                "POST", self._url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS
            ) as reply:
                status = reply.status_code
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            return _Failure(_cause(error))
        if reply.is_success:
            return None
        return _Failure(f"HTTP {status}", status, retry_after(reply.headers))


def _cause(error: BaseException) -> str:
    """An error's text may quote the host, in which some services keep the secret."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    return getattr(error, "strerror", None) or type(error).__name__
