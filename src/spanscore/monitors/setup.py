"""From the configuration to the monitors that run."""

import difflib
import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import SecretStr

from spanscore.config.monitors import AlertSettings, MonitorSettings
from spanscore.evaluators.registry import BUILTINS
from spanscore.monitors.absences import SilenceMonitor, SkipMonitor
from spanscore.monitors.backlogs import BacklogMonitor, MissingModel
from spanscore.monitors.formats import plain
from spanscore.monitors.lag import ASSEMBLY, Lag
from spanscore.monitors.measures import TOOL_ERRORS, failures_of, measure_of
from spanscore.monitors.monitor import Identity, Monitor
from spanscore.monitors.trend import Trend
from spanscore.storage.monitors.feed import TOOL, TRACE
from spanscore.traces.jsontext import as_text
from spanscore.util.errors import InputError

log = logging.getLogger(__name__)

# For the monitors that nobody configured, and whose traffic may be thin.
_DEFAULT_WINDOW_SECONDS = 3600
_NEAR_MISS = 0.85
# Senders and models choose the names, so the monitors for them are limited.
MOST_TOOLS = 200


@dataclass(frozen=True)
class MonitorSet:
    configured: Sequence[MonitorSettings]
    alerts: AlertSettings
    # Each running rule's version, by its name.
    versions: Mapping[str, str]

    def __post_init__(self) -> None:
        for name in self.reported:
            if name in BUILTINS:
                raise InputError(f"A monitor watches {name}, which does not run. See --evaluators.")
            if close := difflib.get_close_matches(name.lower(), self.versions, 1, _NEAR_MISS):
                raise InputError(f"monitor.score: there is no {name!r}. Did you mean {close[0]}?")
            log.warning(
                "No rule is named %r: its monitor waits for senders' or people's scores.", name
            )

    @property
    def reported(self) -> list[str]:
        """The watched scores that no rule makes."""
        return sorted({m.score for m in self.configured if m.score} - self.versions.keys())

    @property
    def longest_window(self) -> float:
        return max([_DEFAULT_WINDOW_SECONDS, *(monitor.window for monitor in self.configured)])

    @property
    def webhooks(self) -> dict[str, str]:
        """Each URL, by the hash that stands for it in the database."""
        given = [self.alerts.webhook, *(monitor.webhook for monitor in self.configured)]
        return {webhook_key(url): url.get_secret_value() for url in given if url}

    def monitors(self, lag: Lag, now: float) -> list[Monitor]:
        failures = {name: self._failures(name) for name in self.versions}
        routes = {name: self._routed_for(name) for name in self.versions}
        routes[ASSEMBLY] = self._routed(*(monitor.webhook for monitor in self.configured))
        backlog = Identity("backlog", "scoring backlog", "backlog", webhooks=self._routed())
        monitors: list[Monitor] = [
            BacklogMonitor(backlog, lag, routes, now),
            MissingModel(replace(backlog, key="model", name="missing model"), lag, routes, now),
            *failures.values(),
        ]
        twins: Counter[str] = Counter()
        for settings in self.configured:
            identity = self._identity(settings)
            twins[identity.key] += 1
            identity = replace(identity, key=f"{identity.key} {twins[identity.key]}")
            monitors += _built(identity, settings, failures.get(settings.score or ""), now)
        covered = {m.score for m in self.configured if m.watched == "pass_rate" and not m.filter}
        for name in self.versions if self.alerts.baselines else ():
            if name not in covered:
                settings = MonitorSettings.model_construct(
                    score=name, window=_DEFAULT_WINDOW_SECONDS
                )
                monitors.append(
                    Trend(self._identity(settings), measure_of(settings), failures[name])
                )
        return monitors

    def with_tools(
        self, monitors: list[Monitor], names: Iterable[str], now: float
    ) -> list[Monitor]:
        """Adds a baseline monitor for each tool among these names of results that has none."""
        covered = {m.identity.tool for m in monitors if not m.identity.filter}
        tools = (name.removeprefix(TOOL) for name in names if name.startswith(TOOL))
        new = [tool for tool in dict.fromkeys(tools) if tool and tool not in covered]
        if not (new and self.alerts.baselines):
            return monitors
        added = [m for m in monitors if isinstance(m, Trend) and m.identity.key.startswith(TOOL)]
        idle = [m for m in added if not m.alert_id and m.seen_at < now - _DEFAULT_WINDOW_SECONDS]
        dropped = sorted(idle, key=lambda m: m.seen_at)[
            : max(0, len(added) + len(new) - MOST_TOOLS)
        ]
        kept = [monitor for monitor in monitors if monitor not in dropped]
        for tool in new[: max(0, MOST_TOOLS - len(added) + len(dropped))]:
            settings = MonitorSettings.model_construct(tool=tool, window=_DEFAULT_WINDOW_SECONDS)
            # The key is the name of its results, by which a restart finds it again.
            identity = replace(self._identity(settings), key=TOOL + tool)
            kept.append(Trend(identity, measure_of(settings)))
        return kept

    def _failures(self, score: str) -> Monitor:
        limit = self.alerts.max_failure_rate
        measure = failures_of(score, limit, _DEFAULT_WINDOW_SECONDS)
        version, webhooks = self.versions[score], self._routed_for(score)
        key, name = _digest(score, version, limit), f"{score} evaluator"
        return Trend(Identity(key, name, measure.metric, score, version, {}, webhooks), measure)

    def _identity(self, settings: MonitorSettings) -> Identity:
        score, metric = settings.score, settings.watched
        version = self.versions.get(score or "")
        what = metric if not score else score if metric == "pass_rate" else f"{score} {metric}"
        what = f"{plain(settings.tool, 100)} errors" if settings.tool else what
        where = ", ".join(f"{key}={as_text(value)}" for key, value in settings.filter.items())
        meaning = settings.model_dump_json(exclude={"name", "webhook"}, exclude_defaults=True)
        return Identity(
            _digest(meaning, version),
            settings.name or (f"{what} ({where})" if where else what),
            TOOL_ERRORS if settings.tool else metric,
            TOOL + settings.tool if settings.tool else score or TRACE,
            version,
            settings.filter,
            self._routed(settings.webhook),
            settings.tool,
        )

    def _routed_for(self, score: str) -> tuple[str, ...]:
        return self._routed(*(m.webhook for m in self.configured if m.score == score))

    def _routed(self, *own: SecretStr | None) -> tuple[str, ...]:
        urls = (url for url in (self.alerts.webhook, *own) if url)
        return tuple(dict.fromkeys(map(webhook_key, urls)))


def _built(
    identity: Identity, settings: MonitorSettings, failures: Monitor | None, now: float
) -> Iterator[Monitor]:
    if settings.max_silence:
        yield SilenceMonitor(identity, settings.max_silence, settings.window, now)
        return
    measure = measure_of(settings)
    yield (trend := Trend(identity, measure, failures))
    if settings.score:
        skips = replace(identity, key=f"{identity.key} skipped", metric="skipped")
        yield SkipMonitor(skips, trend, measure)


def webhook_key(url: SecretStr) -> str:
    return _digest(url.get_secret_value())


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
