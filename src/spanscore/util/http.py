"""HTTP clients, all from one library."""

import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx2

CONNECT_SECONDS = 10
LONGEST_RETRY_AFTER_SECONDS = 3600.0


def direct_client(seconds: float | None, trust: ssl.SSLContext | bool = True) -> httpx2.Client:
    """For a collector. It ignores the environment's proxy, which cannot reach our loopback."""
    timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
    return httpx2.Client(verify=trust, timeout=timeout, trust_env=False)


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait, as a number or a date. 0 if it does not."""
    asked = headers.get("retry-after", "").strip()
    try:
        is_number = asked.replace(".", "", 1).isdecimal()
        wait = float(asked) if is_number else parsedate_to_datetime(asked).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(0.0, wait), LONGEST_RETRY_AFTER_SECONDS)


def shown(url: str) -> str:
    """Without a password or a key in the query."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
