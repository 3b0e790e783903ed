import gzip
import io
import json

import pytest

from spanscore.collector.files import requests
from spanscore.collector.files.reader import read_requests
from spanscore.collector.files.requests import Problem
from spanscore.collector.otlp.from_json import from_json
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.to_rows import to_rows
from support.process import command
from support.spans import STATUS, agent, as_json, llm, request, trace
from tests.traces.test_captures import FOLDERS

SPANS = trace(agent("Où est la commande 1234?"), llm(STATUS))
BINARY = request(SPANS).SerializeToString()
PRETTY = json.dumps(as_json(SPANS), indent=2, ensure_ascii=False)
LINES = [json.dumps(as_json([span]), ensure_ascii=False) for span in SPANS]
FILES = {
    "protobuf": BINARY,
    "gzip": gzip.compress(BINARY),
    "length prefixes": b"".join(
        len(body).to_bytes(4) + body for body in (request([s]).SerializeToString() for s in SPANS)
    ),
    "pretty": PRETTY.encode(),
    "pretty, one after another": "\n".join(
        json.dumps(as_json([s]), indent=1) for s in SPANS
    ).encode(),
    "array": f"[\n{LINES[0]},\n{LINES[1]}\n]".encode(),
    "lines, gzipped": gzip.compress("\n".join(LINES).encode()),
    "title and empty rows": "\r\n\r\n".join(["Traces of Monday", *LINES, ""]).encode("utf-8-sig"),
    "utf-16": PRETTY.encode("utf-16"),
    "windows-1252": "\n".join(LINES).encode("cp1252"),
}


def read(content):
    rows, problems = [], []
    for found in read_requests(io.BytesIO(content)):
        if isinstance(found, Problem):
            problems.append(found.message)
        else:
            decode = from_json if found.as_json else from_protobuf
            rows += to_rows(found.signal, decode(found.signal, found.body)).spans
    return rows, problems


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("request_bytes", [100, 2**20], ids=["split", "whole"])
def test_every_form_gives_the_same_rows(form, request_bytes, monkeypatch):
    expected, _ = read(BINARY)
    monkeypatch.setattr(requests, "REQUEST_BYTES", request_bytes)
    assert len(expected) == 2 and read(FILES[form]) == (expected, [])


@pytest.mark.parametrize(
    ("content", "kept", "complaint"),
    [
        (f"{LINES[0]}\n{LINES[1][:50]}".encode(), 1, "line 2"),
        (f"{LINES[0][:50]}\n{LINES[1]}".encode(), 1, "line 1"),
        (f"{LINES[0][50:]}\n{LINES[1]}".encode(), 1, "line 1"),
        (b'{"resourceSpans": [' + b"[" * 1000 + b"]" * 1000 + b"]}", 0, "nested"),
        (PRETTY[:-9].encode(), 0, "not JSON"),
        (b'{"spans": []}', 0, "not OTLP"),
        (b"name,value\n", 0, "not OTLP"),
        (BINARY[:-9], 0, "not OTLP"),
        (FILES["length prefixes"][:-9], 1, "middle"),
        (FILES["gzip"][:-9], 0, "ended"),
        (b"", 0, "empty"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_damage_is_named_and_the_rest_is_read(content, kept, complaint):
    rows, [problem] = read(content)
    assert len(rows) == kept and complaint in problem


def test_a_length_prefix_of_over_16_mib():
    body = request(trace({"image": "x" * 2**24})).SerializeToString()
    rows, problems = read(len(body).to_bytes(4) + body)
    assert len(rows) == 1 and not problems


def test_importing_twice_changes_nothing(tmp_path):
    [folder] = [folder for folder in FOLDERS if folder.name == "otel-openai-v2-logs"]
    files, flags = sorted(folder.glob("*.pb")), ("--evaluators", "parameter_extraction")
    state = """SELECT (SELECT count(*) FROM tool_calls) AS calls, count(score), max(created_at)
        FROM scores"""

    def import_and_look():
        done = command("import", *files, *flags, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout, json.loads(
            command("sql", state, "--format", "json", cwd=tmp_path).stdout
        )

    (said, first), (said_again, second) = import_and_look(), import_and_look()
    assert first == second and first[0]["calls"] == 4
    assert "New: 9 spans" in said and "New: 0 spans, 0 log records, 0 traces" in said_again


def test_import_goes_through_the_server_that_holds_the_file(shared, tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join([*LINES, "{broken"]), "utf-8")
    done = command("import", tmp_path, "--db", shared.db)
    assert done.returncode == 2 and "a.jsonl: line 3" in done.stderr
    assert shared.scores(SPANS, "parameter_extraction") == [["scored", True]]
