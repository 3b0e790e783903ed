"""A collector in the test's process, whose monitors are stepped by hand."""

import tomllib

from prometheus_client import CollectorRegistry

from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import ConfigFile
from spanscore.monitors.runner import notices_of, watch_of
from support.spans import STATUS, TRACK, agent, llm, request, trace

URL = "http://collector.example"


def good(**attributes):
    return trace(agent(tool_calls=[STATUS]) | attributes, llm(STATUS))


def bad(**attributes):
    return trace(agent(tool_calls=[STATUS]) | attributes, llm(TRACK))


def many(count, make=bad, **attributes):
    return [make(**attributes) for _ in range(count)]


def aged(traces, seconds):
    for span in (span for spans in traces for span in spans):
        span.start_time_unix_nano -= seconds * 10**9
        span.end_time_unix_nano -= seconds * 10**9
    return traces


class Watching:
    def __init__(self, collector):
        self.collector = collector

    def start(self, config=""):
        """As after a restart with this configuration."""
        self.registry = CollectorRegistry()
        file = ConfigFile(**tomllib.loads(config))
        self.watch = watch_of(self.collector, file, URL, self.registry)
        self.notices = notices_of(self.collector, file, self.watch)
        self.step()

    def step(self):
        while self.watch.step():
            pass

    def send(self, traces, service="shop", version="1.0"):
        message = request([span for spans in traces for span in spans], service)
        message.resource_spans[0].resource.attributes.add(
            key="service.version", value={"string_value": version}
        )
        self.collector.intake.export(TRACES, message.SerializeToString())

    def scored(self, traces, **sender):
        self.send(traces, **sender)
        self.collector.scoring.flush()
        self.step()
        return traces

    def alerts(self, where="true"):
        table = self.collector.queries.run(f"FROM alerts WHERE {where} ORDER BY fired_at, monitor")
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    def states(self):
        return [(alert["monitor"], alert["state"]) for alert in self.alerts()]

    def deliver(self):
        for sender in self.watch.senders.values():
            while sender.step():
                pass

    def figure(self, name, **labels):
        return self.registry.get_sample_value(f"spanscore_{name}", labels)
