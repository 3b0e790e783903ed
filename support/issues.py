"""One service's traffic and issues on a collector that other tests share."""

import time

from support.pages import turn
from support.spans import STATUS, TRACK, id_of, pairs

SCORE = "function_choice"
WRONG_TOOL = "shipping_status is called where it is not expected"


def run(made=STATUS, *, user=None, error=None, **options):
    """It should have called `STATUS`. With `error`, its tool fails."""
    spans = turn(made, **options)
    spans[-1].attributes.extend(pairs({"user.id": user} if user else {}))
    if error:
        spans[1].status.code, spans[1].status.message = 2, error
    return spans


def wrong(**options):
    return run(TRACK, **options)


def from_now(spans):
    """Spans are made a second in the past."""
    shift = time.time_ns() - spans[-1].start_time_unix_nano
    for span in spans:
        span.start_time_unix_nano += shift
        span.end_time_unix_nano += shift
    return spans


def sent_score(name, explanation, *, by="LLM", session=None, **own):
    """A run on which the sender's own evaluator failed. `own` is its `fault` or its `subject`."""
    fields = {"name": name, "label": "fail", "explanation": explanation, "annotator_kind": by}
    spans = run(session=session)
    fields["metadata"] = {f"spanscore.evaluation.{key}": value for key, value in own.items()}
    spans[-1].attributes.extend(
        pairs({f"evaluations.0.evaluation.{k}": v for k, v in fields.items()})
    )
    return spans


class Service:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def scored(self, *traces, release=None):
        self.server.send(*traces, service=self.name, release=release)
        self.server.flush()
        return traces

    def call(self, route, body):
        reply = self.server.api(route, body)
        assert reply.status == 200, reply.body
        return reply.json()

    def issues(self, columns="title, state, traces"):
        own = f"issues WHERE service = '{self.name}'"
        return self.server.sql(f"SELECT {columns} FROM {own} ORDER BY traces DESC, title")

    def issue_id(self):
        return self.issues("issue_id")[0][0]

    def set_state(self, state, issue_id=None):
        self.call("issues/state", {"issue_id": issue_id or self.issue_id(), "state": state})

    def dismiss(self, *traces, name=SCORE, **fields):
        self.call("dismissals", [{"trace_id": id_of(t), "name": name, **fields} for t in traces])

    def dismissed(self):
        rows = self.server.sql(
            "SELECT trace_id FROM scores JOIN traces USING (trace_id) "
            f"WHERE dismissed AND service = '{self.name}'"
        )
        return {trace_id for [trace_id] in rows}
