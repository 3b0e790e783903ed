"""Who may send, and who may read."""

import base64
import hmac
import ipaddress
import secrets
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from urllib.parse import unquote

_LOCAL = "spanscore-local-"


class Level(IntEnum):
    NONE = 0
    INGEST = 1
    FULL = 2


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    ingest_token: str | None = field(default=None, repr=False)
    # For commands run by the database file's owner, who finds it beside the file.
    local_token: str = field(default_factory=lambda: _LOCAL + secrets.token_urlsafe(), repr=False)

    @property
    def is_open(self) -> bool:
        return not (self.token or self.ingest_token)

    def level(self, authorization: str | None) -> Level:
        """What an Authorization header allows."""
        given = _presented(authorization or "")
        # A command with another server's local token means another database.
        if self.is_open and not given.startswith(_LOCAL):
            return Level.FULL
        levels = (
            (self.token, Level.FULL),
            (self.local_token, Level.FULL),
            (self.ingest_token, Level.INGEST),
        )
        matched = (level for token, level in levels if token and _same(token, given))
        return next(matched, Level.NONE)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def _presented(authorization: str) -> str:
    """A bearer token, or the password of Basic, which is what browsers and Langfuse send."""
    scheme, _, value = authorization.replace("%20", " ", 1).strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(unquote(value)).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def _same(token: str, given: str) -> bool:
    return hmac.compare_digest(token.encode(), given.encode(errors="replace"))
