"""An export as OTLP, imported into another database."""

import json

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from typer.testing import CliRunner

from spanscore.api import operations
from spanscore.cli.commands import app
from spanscore.collector.files.reader import read_requests
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.config.file import load_settings
from spanscore.service.collector import Collector
from spanscore.traces.reported import EVALUATION_EVENT, TRACE_RECORDS
from support.spans import agent, id_of, llm, pairs, request, retriever, trace, value

CALL = {"name": "order_status", "arguments": {"order_id": "7"}}
SENDERS = {"gen_ai.evaluation.name": "tone", "gen_ai.evaluation.score.value": 0.25}


def opened(folder, evaluators):
    return Collector(folder / "a.duckdb", load_settings(None, evaluators))


def conversation(question):
    root = agent(question, documents=["doc-1"])
    return trace(root, llm(CALL, question=question) | SENDERS, retriever("q", ["one", "two"]))


def send_log(collector, span, is_import=False, **record):
    record |= {"trace_id": span.trace_id, "span_id": span.span_id, "time_unix_nano": 7}
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    collector.intake.export(LOGS, logs.SerializeToString(), is_import=is_import)


def post(collector, operation, **item):
    operations()[operation](collector, [item])
    collector.scoring.flush()


def views(collector):
    """Less what an export adds: a log record for each result, and ground truth as attributes."""
    found = {}
    for view in ("spans", "traces", "tool_calls", "documents", "scores", "logs"):
        table = collector.queries.run(f"FROM {view}")
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        for row in rows if view == "spans" else ():
            row["attributes"].pop("spanscore.expected.tool_calls", None)
        kept = (row for row in rows if TRACE_RECORDS not in row.get("attributes", ()))
        found[view] = sorted(json.dumps(row, sort_keys=True) for row in kept)
    return found


def import_into(collector, file):
    with file.open("rb") as content:
        for found in read_requests(content):
            collector.intake.export(found.signal, found.body, is_import=True)
    collector.scoring.flush()


def export(collector_folder):
    flags = ["--db", str(collector_folder / "a.duckdb"), "--format", "otlp"]
    result = CliRunner().invoke(app, ["export", str(collector_folder / "out"), *flags])
    assert "traces.otlp: 9 spans" in result.stdout
    return collector_folder / "out" / "traces.otlp"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The traces, their views, and their export."""
    folder = tmp_path_factory.mktemp("source")
    traces = [conversation(f"Where is order {n}?\0") for n in range(3)]
    with opened(folder, "function_choice,retrieval_relevance") as collector:
        for spans in traces:
            collector.intake.export(TRACES, request(spans).SerializeToString(), as_json=False)
        send_log(collector, traces[0][0], body=value({"said": [1, "où"]}))
        post(collector, "expectations", trace_id=id_of(traces[0]), tool_calls=[CALL])
        post(collector, "expectations", input="where is order 1?\0", tool_calls=[])
        for labelled in ({"label": "kind", "author": "a"}, {"passed": False, "role": "end_user"}):
            post(collector, "annotations", trace_id=id_of(traces[0]), name="manner", **labelled)
        post(collector, "dismissals", trace_id=id_of(traces[1]), name="function_choice")
        before = views(collector)
    assert all(before.values())
    return traces, before, export(folder)


def test_import_restores_the_views_without_any_evaluator(source, tmp_path):
    _, before, file = source
    flags = ["--db", str(tmp_path / "a.duckdb"), "--evaluators", "none"]
    assert CliRunner().invoke(app, ["import", str(file.parent), *flags]).exit_code == 0
    again = export(tmp_path)
    with opened(tmp_path / "third", "none") as collector:
        import_into(collector, again)
        import_into(collector, file)
        assert views(collector) == before


def test_imported_results_stand_until_their_trace_changes(source, tmp_path):
    traces, before, file = source
    with opened(tmp_path, "function_choice") as collector:
        import_into(collector, file)
        assert views(collector) == before

        changed = id_of(traces[0])
        post(collector, "annotations", trace_id=changed, name="manner", label="curt", author="a")
        post(collector, "expectations", trace_id=changed, tool_calls=[])
        results = f"SELECT name, passed, label FROM scores WHERE trace_id = '{changed}'"
        rows = collector.queries.run(f"{results} ORDER BY name, author").rows
    assert [(name, label if name == "manner" else passed) for name, passed, label in rows] == [
        ("function_choice", False),
        ("manner", "curt"),
        ("manner", None),
        ("retrieval_relevance", True),
        ("tone", None),
    ]


@pytest.fixture(scope="module")
def scoring(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("scoring"), "function_choice") as collector:
        yield collector


@pytest.mark.parametrize(
    ("is_import", "metrics", "scores"),
    [
        (True, "{}", [["function_choice", False]]),
        (True, "[1", [["function_choice", True], ["sender_function_choice", False]]),
        (False, "{}", [["function_choice", True], ["sender_function_choice", False]]),
    ],
    ids=["imported", "malformed", "sent"],
)
def test_only_a_sound_imported_record_restores_a_score(scoring, is_import, metrics, scores):
    spans = conversation("Where is order 9?")
    fields = {"annotator_kind": "code", "status": "scored", "computed": True, "metrics": metrics}
    attributes = {f"spanscore.evaluation.{name}": given for name, given in fields.items()}
    attributes |= {TRACE_RECORDS: 3, "gen_ai.evaluation.name": "function_choice"}
    attributes = pairs(attributes | {"gen_ai.evaluation.score.value": 0.0})
    send_log(scoring, spans[0], is_import, event_name=EVALUATION_EVENT, attributes=attributes)
    scoring.intake.export(TRACES, request(spans).SerializeToString())
    scoring.scoring.flush()
    ours = f"FROM scores WHERE trace_id = '{id_of(spans)}' AND name LIKE '%function_choice'"
    assert scoring.queries.run(f"SELECT name, score > 0 {ours} ORDER BY name").rows == scores
