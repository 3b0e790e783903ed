"""A score's fault, subject and uncertainty, wherever the score goes; and `ignore_faults`."""

import asyncio
import json
from contextlib import closing

import pytest

from spanscore import evaluate
from spanscore.collector.otlp.signals import TRACES
from spanscore.comparisons.records import load_run
from spanscore.config.file import ConfigFile, SettingsError, with_evaluators
from spanscore.evaluators import Case, Failed, Score, Skipped, registry, run
from spanscore.evaluators.judge import cascade
from spanscore.export.forwarder import Forwarder
from spanscore.export.otlp_encoder import spans_request
from spanscore.export.result_formats import with_evaluations
from spanscore.lake.archiver import Archiver
from spanscore.lake.local_query import folder_reader
from spanscore.lake.stores import Folder
from spanscore.storage.database import Database
from support.own_evaluators import AS_TOLD, as_told
from support.spans import agent, id_of, trace

VERDICTS = [
    {"score": 0, "fault": "rude", "subject": "greet.name", "uncertain": True},
    {"score": 1, "fault": "rude", "subject": "greet"},
    {"score": 0, "fault": "curt", "explanation": "Too short."},
]
STORED = [
    [False, "rude", "greet.name", True],
    [True, None, "greet", False],
    [True, None, None, True],
]
QUERY = """SELECT passed, fault, subject, uncertain FROM scores
    WHERE name LIKE '%told' ORDER BY passed, uncertain"""


def outcome(evaluator, **fields):
    return asyncio.run(run(evaluator, Case(**fields)))


class Recorder(list):
    """A back end that keeps the requests of spans that it is sent."""

    def send(self, table, records):
        self.append(spans_request((span, with_evaluations(span, of)) for span, of in records))
        return {}

    def finish_batch(self):
        pass


def test_the_fields_reach_sql_the_lake_an_import_and_a_back_end(collector, tmp_path):
    traces = [trace(agent(answer=json.dumps(verdict)) | {"told": True}) for verdict in VERDICTS]
    first = id_of(traces[0])
    written = "SELECT attributes->>'eval.told.fault', attributes->'eval.told.uncertain' FROM spans"
    written += f" WHERE trace_id = '{first}'"
    forwarder = Forwarder(collector, forwarded := Recorder())
    collector.scored(*traces)
    forwarder.step()
    assert collector.queries.run(QUERY).rows == STORED
    assert collector.queries.run(written).rows == [["rude", True]]
    Archiver(collector, Folder(tmp_path / "lake"), tmp_path).catch_up()
    with folder_reader(tmp_path / "lake") as read:
        assert read(QUERY).rows == STORED

    collector.move_out_and_in(*traces)
    assert collector.queries.run(QUERY).rows == STORED
    # The imported span holds the old fault among its own attributes.
    cleared = f"UPDATE private.scores SET fault = NULL WHERE trace_id = '{first}'"
    collector.writer.write(lambda cursor: cursor.execute(cleared))
    assert collector.queries.run(written).rows == [[None, True]]

    collector.delete(*traces)
    collector.intake.export(TRACES, *forwarded)
    collector.scored()
    assert collector.queries.run(QUERY.replace("%", "sender_")).rows == STORED


def test_an_offline_run_keeps_the_fields_and_ignores_faults(tmp_path):
    data = [{"data": json.dumps(verdict)} for verdict in VERDICTS]
    result = evaluate(data=data, executor=str, evaluators=[AS_TOLD], db=tmp_path / "a.duckdb")
    said = result.rows[2].outcomes["told"].explanation
    assert said == "The rule ignores the fault curt: Too short."
    with closing(Database(tmp_path / "a.duckdb")) as database, database.cursor() as cursor:
        assert list(map(list, cursor.execute(QUERY).fetchall())) == STORED
        assert load_run(cursor, result.experiment_id).rows == result.rows


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ({"fault": "It was rude."}, "a fault is one short word"),
        ({"fault": 7}, "a fault is one short word"),
        ({"subject": ["greet"]}, "a subject is text"),
        ({"uncertain": "no"}, "uncertain is True or False"),
    ],
)
def test_a_malformed_field_is_the_evaluators_failure(field, complaint):
    found = outcome(as_told, output=json.dumps({"score": 0} | field))
    assert isinstance(found, Failed) and complaint in found.error


@pytest.mark.parametrize(
    ("local", "judged", "ignored", "expected"),
    [
        (False, False, (), ("llm", False, "rude", "greet", False)),
        (False, True, (), ("llm", True, None, None, False)),
        (True, False, (), ("llm", False, None, None, False)),
        (False, None, (), ("code", False, "rude", "greet", True)),
        (False, False, ("rude",), ("code", True, None, "greet", True)),
    ],
)
def test_a_cascade_keeps_only_the_fields_that_hold(local, judged, ignored, expected):
    first = Score(0.5, local, fault="rude", subject="greet", uncertain=True)
    second = Skipped("No verdict.") if judged is None else Score(0.5, judged, source="llm")
    it = outcome(cascade(lambda: first, lambda: second), ignored_faults=frozenset(ignored))
    assert (it.source, it.passed, it.fault, it.subject, it.uncertain) == expected


def test_ignored_faults_are_checked_and_are_part_of_the_version(monkeypatch, tmp_path):
    def version(*codes):
        file = ConfigFile(score=[{"name": "length", "max": 5, "ignore_faults": codes}])
        return with_evaluators(file, "none").rules(tmp_path)[0].version

    length = registry.BUILTINS["length"]._replace(faults=("too_long", "too_short"))
    monkeypatch.setitem(registry.BUILTINS, "length", length)
    assert version("too_long", "too_short") == version("too_short", "too_long") != version()
    with pytest.raises(SettingsError, match=r"no fault 'to_long'\. Did you mean too_long"):
        version("to_long")
