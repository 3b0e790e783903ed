"""What every kind of monitor has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spanscore.storage.monitors.feed import MonitoredResult
from spanscore.util.config_types import Filter

# A tracer's batching and the first reading take seconds, which must not blind a short window.
_SHORTEST_LIFE_SECONDS = 30


def is_live(result: MonitoredResult, window: float, now: float) -> bool:
    return result.end_ns / 1e9 >= now - max(window, _SHORTEST_LIFE_SECONDS)


@dataclass(frozen=True)
class Identity:
    # Changes with anything that would make what was learnt untrue.
    key: str
    name: str
    metric: str
    # The name of the results that it is given, if any, and of which version.
    score: str | None = None
    version: str | None = None
    filter: Filter = field(default_factory=dict)
    webhooks: tuple[str, ...] = ()
    # The tool whose errors it watches.
    tool: str | None = None


@dataclass(frozen=True)
class Breach:
    # A sentence without its full stop.
    statement: str
    details: dict[str, Any]
    # The traces to blame, worst first, and others of the time to set them against.
    culprits: Sequence[MonitoredResult] = ()
    others: Sequence[MonitoredResult] = ()
    # The status of the results whose explanations are the reasons.
    telling_status: str = "scored"


class Monitor(ABC):
    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.alert_id: str | None = None
        # The webhooks to which the open alert has been announced.
        self.told: list[str] = []
        # The key of the monitor whose alert speaks for the open one. See `shared_faults`.
        self.leader: str | None = None

    def audience(self) -> tuple[str, ...]:
        """The webhooks that should know of the open alert."""
        return self.identity.webhooks

    @abstractmethod
    def take(self, results: list[MonitoredResult], now: float) -> None: ...

    def revise(self, dismissed: Mapping[str, bool]) -> None:  # noqa: B027
        """Whether each of some traces that it may have taken is now dismissed."""

    @abstractmethod
    def breach(self, now: float) -> Breach | None:
        """Asked while no alert is open."""

    @abstractmethod
    def recovery(self, now: float) -> str | None:
        """Asked while an alert is open. A sentence ends it."""

    def state(self) -> bytes:
        return b"{}"

    def restore(self, state: bytes, taken: list[MonitoredResult], now: float) -> None:  # noqa: B027
        """`taken` are the latest of the results that went into `state`."""
