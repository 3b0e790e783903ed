"""Traces that bring their own score, and simulated reviewers' labels for them."""

import json
from pathlib import Path

from typer.testing import CliRunner

from spanscore.cli.commands import app
from support.mock_openai import verdict
from support.spans import agent, id_of, trace

JUDGE = '[judge]\nmodel = "mock"\nbase_url = "{url}"\n'
POLITE = """
[[score]]
name = "polite"
evaluator = "judge"
prompt = "Is this reply polite? {{output}}"
labels = { polite = 1, rude = 0 }
"""
REASON = "The machine's own reason."


def naive_judge(request):
    """It knows that "idiot" is rude. That "whatever" is, it learns only from an example."""
    words = ["idiot", *(word for word in ["whatever"] if word in request.system)]
    return verdict("rude" if any(word in request.prompt for word in words) else "polite")


def evaluation(name, score, passed=None):
    label = "pass" if (score >= 0.5 if passed is None else passed) else "fail"
    fields = {"name": name, "score": float(score), "label": label, "explanation": REASON}
    return {f"evaluations.0.evaluation.{key}": value for key, value in fields.items()}


def scored(server, name, scores):
    """Sends a trace for each score, from a service of the same name. Returns their ids."""
    traces = [
        trace(agent(f"Question {n}?", f"Answer {n}.") | evaluation(name, score))
        for n, score in enumerate(scores)
    ]
    server.send(*traces, service=name)
    server.flush()
    return list(map(id_of, traces))


def call(server, operation, payload=None):
    reply = server.api(operation, payload)
    assert reply.status == 200, reply.body
    return reply.json()


def refusal(server, operation, payload):
    reply = server.api(operation, payload)
    assert reply.status == 400, reply.body
    return reply.json()["error"]


def label(server, name, verdicts, author="first", **fields):
    """`verdicts` has a word or a boolean for each trace id."""
    words = {True: "pass", False: "fail"}
    items = [
        {"trace_id": trace_id, "name": name, "label": words.get(said, said), "author": author}
        for trace_id, said in dict(verdicts).items()
    ]
    call(server, "annotations", [item | fields for item in items])


def queue(server, name, **options):
    """Draws from the service of that name, and returns the traces in the queue's order."""
    filter = {"service": name} | options.pop("filter", {})
    new = {"name": name, "score": name, "filter": filter} | options
    return call(server, "queues/create", new)["trace_ids"]


def agreement(server, name, **options):
    [entry] = call(server, "agreement", {"score": name} | options)["scores"]
    return entry


def run(place, *arguments, status=0):
    """A command, on a server or on the path of a database."""
    flags = ("--db", place) if isinstance(place, Path) else ("--url", place.url)
    result = CliRunner().invoke(app, list(map(str, arguments + flags)))
    assert result.exit_code == status, (result.output, result.exception)
    return json.loads(result.stdout) if "json" in arguments else result.output
