"""Feeds the monitors what is new, and commits their state together with their alerts."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic, time
from uuid import uuid4

import orjson
from duckdb import DuckDBPyConnection as Cursor

from spanscore.monitors.explanation import explain
from spanscore.monitors.filters import interest_of, share_out
from spanscore.monitors.lag import Lag
from spanscore.monitors.message import log_text
from spanscore.monitors.monitor import Breach, Monitor
from spanscore.monitors.sender_clocks import SenderClocks
from spanscore.monitors.setup import MonitorSet
from spanscore.monitors.shared_faults import has_own_fault, leader_of
from spanscore.monitors.webhook import WebhookSender
from spanscore.storage import journal
from spanscore.storage.database import Database
from spanscore.storage.monitors import alerts, feed
from spanscore.storage.monitors.alerts import Announcement, News, RecoveryRow, StateRow
from spanscore.storage.monitors.feed import WAITING, FeedUpdate, Total
from spanscore.storage.writer import Writer

log = logging.getLogger(__name__)

_READER = "monitors"
_BATCH_ENTRIES = 5000
# What a new monitor starts from, and what an old one needs to explain its next alert.
_LOOK_BACK_ENTRIES = 5000
# Of one service. A burst is read whole, and more than this for long would add only cost.
_TRACES_A_SECOND, _BURST_TRACES = 100, 5000
# For a clock that is set back a little.
_CLOCK_SLACK_SECONDS = 5
_TIDY_SECONDS = 300
_RETIRED = "Closed, since the monitor or its rule was changed or removed."


class Watch:
    def __init__(
        self,
        database: Database,
        writer: Writer,
        monitor_set: MonitorSet,
        lag: Lag,
        base_url: str,
        count: Callable[[Sequence[Total]], None],
    ) -> None:
        """`count` is given each batch's totals once it is committed."""
        self._database, self._writer, self._monitor_set = database, writer, monitor_set
        self._base_url, self._count = base_url, count
        self.lag = lag
        self.senders: Mapping[str, WebhookSender] = {
            key: WebhookSender(url, base_url, database, writer)
            for key, url in monitor_set.webhooks.items()
        }
        self.monitors = monitor_set.monitors(lag, time())
        self._interest = interest_of(
            self.monitors, monitor_set.reported, tools=monitor_set.alerts.baselines
        )
        self._allowance, self._allowed_at = float(_BURST_TRACES), monotonic()
        self._position: int | None = None
        self._versions = dict(monitor_set.versions)
        self._tidied_at = 0.0
        self._clocks = SenderClocks()
        # Every score up to this time has been read.
        self._read_until = 0.0

    def step(self) -> bool:
        """Says whether more is waiting. After a fault it starts from what was last committed."""
        position, self._position = self._position, None
        # A learned score has a new model, and so needs new monitors.
        if self._versions != (versions := dict(self._monitor_set.versions)):
            self._versions, position = versions, None
        now, news = time(), News()
        with self._database.cursor() as cursor:
            if position is None:
                position = self._load(cursor, news, now)
            cursor.begin()
            last = journal.last_position(cursor)
            through = max(position, min(last, position + _BATCH_ENTRIES))
            batch = self._read(cursor, position, through, self._allowed())
            self._allowance -= batch.taken
            dismissed = feed.dismissals(cursor, range(position + 1, through + 1))
            if position < through == last:
                self._read_until = feed.latest_score(cursor, min(self._read_until, now))
            cursor.commit()
            names = (result.name for result in batch.results)
            self.monitors = self._monitor_set.with_tools(self.monitors, names, now)
            shares = share_out(cursor, batch.results, self.monitors)
            self.lag.measure(cursor, now)
            for monitor, share in zip(self.monitors, shares, strict=True):
                monitor.take(share, now)
                if revised := dismissed.get(monitor.identity.score or ""):
                    monitor.revise(revised)
            self._check(cursor, news, now)
        if through > position or news:
            self._writer.write(partial(self._save, batch, news, through, now))
        self._count(batch.totals)
        self._announce(news)
        self._position = through
        if batch.totals and now - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = now
            self._writer.write(partial(feed.forget_counted, now - self._monitor_set.longest_window))
        return through < last

    def _allowed(self) -> int:
        before, self._allowed_at = self._allowed_at, monotonic()
        earned = (self._allowed_at - before) * _TRACES_A_SECOND
        self._allowance = min(self._allowance + earned, _BURST_TRACES)
        return max(1, int(self._allowance))

    def _read(self, cursor: Cursor, after: int, through: int, most: int) -> FeedUpdate:
        if through <= max(0, after):
            return FeedUpdate([])
        since = min(self._read_until, time()) - _CLOCK_SLACK_SECONDS
        update = feed.read(cursor, range(after + 1, through + 1), since, self._interest, most)
        self.lag.slowest_clock = self._clocks.slowest
        return update._replace(results=self._clocks.corrected(update.results))

    def _load(self, cursor: Cursor, news: News, now: float) -> int:
        self._read_until = 0
        position = journal.mark(cursor, _READER)
        if position is None:
            position = journal.position_before(
                cursor, journal.last_position(cursor), _LOOK_BACK_ENTRIES
            )
        earlier = journal.position_before(cursor, position, _LOOK_BACK_ENTRIES)
        before = self._read(cursor, earlier, position, _BURST_TRACES).results
        taken = [r._replace(is_repeat=False) for r in before if r.is_repeat or r.status == WAITING]
        monitors, saved = self._monitor_set.monitors(self.lag, now), alerts.states(cursor)
        monitors = self._monitor_set.with_tools(monitors, [*saved, *(r.name for r in taken)], now)
        for monitor, share in zip(monitors, share_out(cursor, taken, monitors), strict=True):
            if row := saved.pop(monitor.identity.key, None):
                monitor.alert_id, monitor.told = row.alert_id, orjson.loads(row.told)
                monitor.leader = row.leader
                monitor.restore(row.state, share, now)
            else:
                monitor.take(share, now)
        self.monitors = monitors
        for row in saved.values():
            if row.alert_id:
                self._resolve(row.alert_id, _RETIRED, orjson.loads(row.told), news, now)
                news.logged += [] if row.leader else [(row.alert_id, "resolved")]
        for announcement in alerts.outbox(cursor):
            if (sender := self.senders.get(announcement.webhook)) is None:
                self._writer.write(partial(alerts.withdraw, announcement))
            else:
                sender.add(announcement)
        return position

    def _check(self, cursor: Cursor, news: News, now: float) -> None:
        breaches: dict[Monitor, Breach] = {}
        # A tool's errors are the likeliest cause of what else goes wrong, so their alert leads.
        for monitor in sorted(self.monitors, key=lambda each: each.identity.tool is None):
            if monitor.alert_id is None:
                if breach := monitor.breach(now):
                    breaches[monitor] = breach
            elif resolution := monitor.recovery(now):
                self._resolve(monitor.alert_id, resolution, monitor.told, news, now)
                news.logged += [] if monitor.leader else [(monitor.alert_id, "resolved")]
                monitor.alert_id, monitor.told, monitor.leader = None, [], None
        for monitor, breach in breaches.items():
            if leader := leader_of(monitor, self.monitors):
                monitor.leader, breach.details["part_of"] = leader.identity.key, leader.alert_id
                if leader in breaches:
                    breaches[leader].details.setdefault("also", []).append(breach.statement)
            monitor.alert_id = uuid4().hex
            news.logged += [] if leader else [(monitor.alert_id, "firing")]
        for monitor, breach in breaches.items():
            _raise(cursor, monitor, breach, news)
        for monitor in sorted(self.monitors, key=lambda each: each.leader is not None):
            if monitor.alert_id:
                self._tell(monitor, monitor.alert_id, monitor in breaches, news, now)

    def _tell(self, monitor: Monitor, alert_id: str, is_new: bool, news: News, now: float) -> None:
        """This also tells a webhook that was added or corrected while the alert was open."""
        heard = set(monitor.told)
        if monitor.leader:
            leader = next((m for m in self.monitors if m.identity.key == monitor.leader), None)
            if leader and (is_new or not has_own_fault(monitor, leader)):
                fellows = (m for m in self.monitors if m.leader == monitor.leader)
                heard.update(leader.audience(), *(fellow.told for fellow in fellows))
            else:
                monitor.leader = None
                news.logged.append((alert_id, "firing"))
        for webhook in monitor.audience():
            if webhook not in heard:
                monitor.told.append(webhook)
                news.outbox.append(Announcement(alert_id, "firing", webhook, now))

    def _resolve(self, alert_id: str, why: str, told: list[str], news: News, now: float) -> None:
        news.recoveries.append(RecoveryRow(alert_id, why))
        news.outbox += [
            Announcement(alert_id, "resolved", w, now) for w in told if w in self.senders
        ]

    def _save(
        self, batch: FeedUpdate, news: News, through: int, now: float, cursor: Cursor
    ) -> None:
        states = [
            StateRow(m.identity.key, m.alert_id, orjson.dumps(m.told), m.state(), m.leader)
            for m in self.monitors
        ]
        alerts.save(cursor, news, states)
        feed.mark_counted(cursor, batch, now)
        journal.set_mark(_READER, through, cursor)

    def _announce(self, news: News) -> None:
        for announcement in news.outbox:
            self.senders[announcement.webhook].add(announcement)
        for alert_id, state in news.logged:
            with self._database.cursor() as cursor:
                if alert := alerts.alert(cursor, alert_id):
                    log.warning("%s", log_text(alert, state, self._base_url))


def _raise(cursor: Cursor, monitor: Monitor, breach: Breach, news: News) -> None:
    identity, alert_id = monitor.identity, str(monitor.alert_id)
    explanation = explain(cursor, identity, breach)
    watched = {"tool": identity.tool} if identity.tool else {"score": identity.score}
    about = {**watched, "version": identity.version, "filter": identity.filter}
    details = orjson.dumps(breach.details | {key: value for key, value in about.items() if value})
    news.alerts.append(
        alerts.AlertRow(alert_id, identity.name, identity.metric, breach.statement, details)
    )
    news.examples += [
        alerts.ExampleRow(alert_id, position, *example)
        for position, example in enumerate(explanation.examples)
    ]
    news.slices += [
        alerts.SliceRow(alert_id, position, trace_id, orjson.dumps(each._asdict()))
        for position, (each, trace_ids) in enumerate(explanation.slices.items())
        for trace_id in trace_ids
    ]
