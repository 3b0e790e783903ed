"""Groupings and comparisons of releases, over traffic with known faults."""

import json

import pytest
from typer.testing import CliRunner

from spanscore.api import operations
from spanscore.cli.commands import app
from spanscore.collector.otlp.signals import TRACES
from spanscore.service.reader import Reader
from spanscore.storage.slices import groups
from spanscore.storage.trace_filter import TraceFilter
from spanscore.util.errors import InputError
from support.embedded_server import embed  # noqa: F401
from support.local_collector import Local
from support.pages import get
from support.spans import STATUS, TRACK, agent, id_of, llm, request, tool, trace

ORDER, PARCEL = STATUS["name"], TRACK["name"]


def turn(call=STATUS, result="shipped", model="gpt-4o-mini", slow=False, **root):
    spans = trace(
        agent(tool_calls=[root.pop("expected", call)]) | root,
        llm(call, tokens=100) | {"llm.model_name": model},
        tool(call, result),
    )
    for span in spans[1:] if slow else ():
        span.end_time_unix_nano += 10**9
    return spans


def two_steps():
    """The second step calls a tool that nobody wanted, on another model."""
    second = llm(TRACK, tokens=700) | {"llm.model_name": "gpt-4o"}
    root = agent(tool_calls=[STATUS]) | {"user.id": "ann"}
    return trace(root, llm(STATUS, tokens=100), tool(STATUS), second, tool(TRACK))


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    def healthy(**options):
        return [turn(call, **options) for call in (STATUS, TRACK) for _ in range(30)]

    releases = {
        "good": healthy,
        "same": lambda: [*healthy(), turn(result="Error: 1"), turn(TRACK, expected=STATUS)],
        "errors": lambda: healthy() + [turn(TRACK, f"Error: busy for {n} s") for n in range(20)],
        "choices": lambda: healthy() + [turn(TRACK, expected=STATUS) for _ in range(20)],
        "retries": lambda: (
            healthy() + [turn(TRACK, "Error: no", **{"session.id": "s"}) for _ in range(20)]
        ),
        "slow": lambda: healthy(slow=True, model="gpt-4o"),
        "mixed": lambda: [two_steps()],
    }
    with Local(tmp_path_factory.mktemp("slices")) as collector:
        for release, made in releases.items():
            body = request([span for spans in made() for span in spans], release=release)
            collector.intake.export(TRACES, body.SerializeToString())
        collector.scoring.flush()
    return collector.database.path


@pytest.fixture(scope="module")
def reader(db):
    with Reader.open(db) as reader:
        yield reader


def call(reader, name, **given):
    return operations()[name](reader, given)


def changed(reader, before, after, by="service_version"):
    reply = call(reader, "compare", by=by, before=before, after=after)
    found = [(f["title"], f["verdict"]) for f in reply["figures"] if " " not in f["verdict"]]
    return found, reply["regressed"]


@pytest.mark.parametrize(
    ("after", "titles", "regressed"),
    [
        ("same", [], False),
        ("retries", [], False),
        ("errors", [f"{PARCEL}: errors", "tool errors"], True),
        ("choices", [f"{PARCEL}: function_choice pass rate", "function_choice pass rate"], True),
    ],
)
def test_the_tool_that_accounts_for_a_change_comes_first(reader, after, titles, regressed):
    assert changed(reader, "good", after) == ([(title, "worse") for title in titles], regressed)
    assert changed(reader, after, "good") == ([(title, "better") for title in titles], False)


def test_latency_and_cost_are_reported_but_are_no_regression(reader):
    found, regressed = changed(reader, "gpt-4o-mini", "gpt-4o", by="model")
    assert {("mean latency", "worse"), ("mean cost", "worse")} <= set(found) and not regressed
    reply = call(reader, "compare", by="model", before="gpt-4o", after="gpt-4o-mini")
    assert reply["traces"] == [60, 362] and "1 trace that used both" in reply["notes"][0]


def test_the_command_prints_and_gates(db):
    def run(*arguments):
        return CliRunner().invoke(app, ["compare", "--db", str(db), "--by", *arguments])

    gated = run("service_version", "good", "errors", "--fail-on-regression")
    assert gated.exit_code == 1
    assert gated.stdout.startswith(f"{PARCEL}: errors went from 0.0% to 40.0%.")
    assert "+40.0 points (+23.2 to +53.8)" in gated.stdout
    assert json.loads(run("release", "good", "errors", "--format", "json").stdout)["regressed"]
    table = run("release", "good", "slow", "--format", "markdown", "--fail-on-regression")
    assert table.exit_code == 0 and "| mean latency | 900 ms | 1,900 ms |" in table.stdout
    assert "Did you mean good?" in run("release", "god", "slow").stderr


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"by": "user"}, "cannot be 'user'"),
        ({"after": "good"}, "two different"),
        ({"since": "1h", "until": "2h"}, "range is empty"),
        ({"by": "model", "release": "mixed", "before": "gpt-4o", "after": "gpt-4o-mini"}, "also"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(reader, given, complaint):
    with pytest.raises(InputError, match=complaint):
        call(reader, "compare", **{"by": "release", "before": "good", "after": "same"} | given)


@pytest.mark.parametrize("by", ["user", "release", "environment", "model", "tool"])
def test_each_group_counts_what_its_filter_lists(reader, by):
    def listed(**given):
        selection = TraceFilter(**given)
        with reader.database.cursor() as cursor:
            return selection.fetch(cursor, f"SELECT count(*) FROM {selection.traces()}")[0][0]

    reply = call(reader, "slices", by=by)
    assert reply["total"] == len(reply["groups"]) > 0
    for group in reply["groups"]:
        if own := group["value"] and {by: group["value"]}:
            verdicts = group["scores"]["function_choice"]
            assert group["traces"] == listed(**own)
            assert group["tool_errors"] == listed(**own, tool_error="any")
            assert group["not_passed"] == verdicts.get("not_passed", 0)
            for verdict in ("passed", "not_passed"):
                assert verdicts.get(verdict, 0) == listed(**own, verdict=verdict)


def test_a_traces_tokens_go_to_each_model_and_its_failure_to_one_tool(reader):
    def by(dimension, figure):
        found = call(reader, "slices", by=dimension, user="ann")["groups"]
        return {group["value"]: group[figure] for group in found}

    assert by("model", "tokens") == {"gpt-4o-mini": 100, "gpt-4o": 700}
    assert sum(by("model", "cost").values()) == pytest.approx(by("user", "cost")["ann"])
    assert by("tool", "not_passed") == {ORDER: 0, PARCEL: 1}


def test_tools_come_with_their_errors_latency_and_pass_rates(reader):
    reply = call(reader, "tools", release="errors", limit=1)
    [worst], [error] = reply["tools"], reply["errors"]
    assert (reply["total"], worst["name"]) == (2, PARCEL)
    assert list(worst["total"].values()) == [50, 20, 50, 20, 0.008, 0.008]
    assert sum(bucket["calls"] for bucket in worst["buckets"].values()) == 50
    assert worst["scores"][0]["total"]["passed"] == 50
    assert (error["tool"], error["calls"]) == (PARCEL, 20)


def test_releases_are_marked_where_they_began(reader):
    marks = call(reader, "releases")["releases"]
    assert [(m["previous"], m["version"]) for m in marks[:2]] == [(None, "good"), ("good", "same")]
    assert call(reader, "releases", since=marks[-1]["began"], user="x")["releases"] == marks[-1:]
    with reader.database.cursor() as cursor:
        choices = [
            groups.values(cursor, TraceFilter(), by, 1) for by in ("release", "model", "tool")
        ]
    assert choices == [["mixed"], ["gpt-4o-mini"], [PARCEL]]


def test_a_user_is_found_by_an_address_that_was_redacted(embed):  # noqa: F811
    server = embed(config='[redact]\npresets = ["email"]')
    server.send(spans := turn(**{"user.id": "maria@example.com"}))
    server.flush()
    for name in ("user", "q"):
        assert get(server, "/traces", **{name: "maria@example.com"}).trace_ids() == [id_of(spans)]
    [group] = server.api("slices", {"by": "user", "user": "maria@example.com"}).json()["groups"]
    assert group["value"].startswith("[email:")
