"""The report of `spanscore doctor`."""

import textwrap
from collections import defaultdict
from typing import Any

from spanscore.cli.tables import print_table, printable
from spanscore.client.location import RunQuery
from spanscore.monitors.formats import duration
from spanscore.storage.doctor import queries
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted

Findings = dict[str, list[list[Any]]]

_LATE = "Arrived about {} after their end. Unless they were sent late, the sender's clock is slow."
_NOTHING = """No spans have arrived. In the agent, set
  OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318  (or port 4317 for gRPC)
and call shutdown() on the tracer provider before it exits. If the collector has a token, also set
  OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20TOKEN\""""


def print_diagnosis(run: RunQuery, hours: float | None) -> None:
    services: dict[str | None, Findings] = defaultdict(lambda: defaultdict(list))
    for topic, query in queries(hours).items():
        for service, *row in run(query).rows:
            services[service][topic].append(row)
    if not any(found["spans"] for found in services.values()):
        print(_NOTHING, end="\n\n")
    for service in sorted(services, key=lambda name: (name is None, name)):
        _print_service(service or "(no service name)", services[service])
        print()


def _print_service(name: str, found: Findings) -> None:
    [[spans]] = found["spans"] or [[0]]
    [[traces, unread]] = found["traces"] or [[0, 0]]
    counts = [counted(spans, "span"), counted(traces, "trace")] + [f"{unread} not read"] * bool(
        unread
    )
    print(f"{printable(name)}: {', '.join(counts)}")
    if traces:
        seen = ", ".join(f"{name} ({counted(n, 'trace')})" for name, n in found["conventions"])
        print(f"Conventions: {seen or 'none recognised'}")
    waiting = dict(map(tuple, found["waiting"]))
    scores = {row[0]: row for row in found["scores"]}
    if names := sorted(scores | waiting):
        rows = [[*scores.get(n, [n, 0, None, 0, 0, 0]), waiting.get(n, 0)] for n in names]
        print()
        print_table(
            QueryResult(
                ["score", "scored", "mean", "uncertain", "skipped", "failed", "waiting"], rows
            )
        )
    elif found["conventions"]:
        print("No evaluator ran: see --evaluators, and the [[score]] tables of the configuration.")
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for score, status, reason, n in found["reasons"]:
        reasons[status, reason].append(f"{score} ({n})")
    _section("Not scored", [f"{', '.join(s)} {k}: {why}" for (k, why), s in reasons.items()])
    notes = found["notes"] + [[_LATE.format(duration(lag)), n] for n, lag in found["late"]]
    _section("To fix", [f"{counted(n, 'trace')}: {note}" for note, n in notes])
    _section("Rejected", [f"{n} sent as {signal}: {why}" for signal, why, n in found["rejections"]])


def _section(title: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{title}")
    for line in lines:
        # A setting is never broken over two lines, so that it can be copied.
        wrapper = textwrap.TextWrapper(100, "  - ", "    ")
        wrapper.break_long_words = wrapper.break_on_hyphens = False
        print(wrapper.fill(printable(line)))
