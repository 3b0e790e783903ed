"""Sends one webhook its announcements, in order, until it accepts each."""

import base64
import http.client
import logging
import ssl
import time
import urllib.request
from collections import deque
from functools import partial
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit

from spanscore.monitors.message import webhook_body
from spanscore.storage.database import Database
from spanscore.storage.monitoring import alerts
from spanscore.storage.monitoring.alerts import Announcement
from spanscore.storage.writer import Writer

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
    retry_after: int = 0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Span text goes only to the address that was configured."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Courier:
    def __init__(self, url: str, base_url: str, database: Database, writer: Writer) -> None:
        self._url, self._base_url = urlsplit(url), base_url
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
            alert = alerts.alert(cursor, alert_id)
        if alert is None:
            return True
        failure = self._post(webhook_body(alert, state, self._base_url), f"{alert_id}-{state}")
        if failure is None:
            return True
        self._tries, self.failures = self._tries + 1, self.failures + 1
        whose = f"A webhook of [{alert['monitor']}]"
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
        login, _, host = self._url.netloc.rpartition("@")
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        if login:
            headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        request = urllib.request.Request(self._url._replace(netloc=host).geturl(), body, headers)
        try:
            urllib.request.build_opener(_NoRedirects).open(
                request, timeout=_TIMEOUT_SECONDS
            ).close()
        except HTTPError as reply:
            reply.close()
            asked = reply.headers.get("Retry-After", "")[:9]
            return _Failure(
                f"HTTP {reply.code}", reply.code, int(asked) if asked.isdecimal() else 0
            )
        except (OSError, ValueError, http.client.HTTPException) as error:
            return _Failure(_cause(error.reason if isinstance(error, URLError) else error))
        return None


def _cause(error: object) -> str:
    """An error's text may quote the host, in which some services keep the secret."""
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    return getattr(error, "strerror", None) or type(error).__name__
