import csv
import io
import json
import subprocess
import sys

import pytest

from spanscore.config.file import SettingsError, load_settings
from support.process import command
from support.spans import STATUS, agent, llm, trace


def assert_one_line(done, *words):
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert all(word in line for word in words), line


def test_a_taken_port_or_a_locked_database_is_one_line(shared, tmp_path):
    free, grpc_port = ("--port", 0, "--grpc-port", 0), shared.grpc.partition(":")[2]
    assert_one_line(
        command("serve", *free, "--port", shared.port, cwd=tmp_path), "--port", "in use"
    )
    assert_one_line(command("serve", *free, "--grpc-port", grpc_port, cwd=tmp_path), "--grpc-port")
    assert_one_line(command("serve", *free, "--db", shared.db, cwd=tmp_path), "in use by process")
    assert not list(tmp_path.iterdir())
    assert command("sql", "SELECT 1", "--db", shared.db).returncode == 0


def test_sql_errors_are_one_line(shared, tmp_path):
    assert_one_line(command("sql", "SELECT 1", cwd=tmp_path), "no database")
    assert_one_line(command("sql", "DROP VIEW spans", "--url", shared.url), "read-only")
    assert not list(tmp_path.iterdir())


def test_sql_formats_keep_text_as_text(shared):
    query = "SELECT '=1+1' AS a, -1 AS b, chr(27) || '[2J[red]x' AS c, NULL AS d, [1] AS e"

    def printed(format):
        return command("sql", query, "--url", shared.url, "--format", format).stdout

    assert json.loads(printed("json")) == [
        {"a": "=1+1", "b": -1, "c": "\x1b[2J[red]x", "d": None, "e": [1]}
    ]
    assert list(csv.reader(io.StringIO(printed("csv"))))[1] == [
        "'=1+1",
        "-1",
        "\x1b[2J[red]x",
        "",
        "[1]",
    ]
    assert printed("table").splitlines()[-1].split() == [
        "=1+1",
        "-1",
        "\\x1b[2J[red]x",
        "NULL",
        "[1]",
    ]


def test_doctor_names_the_setting_for_each_service(serve):
    server = serve("--evaluators", "function_choice,answer_correctness")
    assert "No spans have arrived" in command("doctor", "--db", server.db).stdout
    cut, bad = trace(agent(), {"llm.model_name": "m"}), trace({})
    cut[0].dropped_attributes_count, bad[0].trace_id = 9, b""
    server.send(trace(agent(), llm(STATUS)), service="a healthy")
    server.send(trace({}, {"gen_ai.operation.name": "chat"}), service="b silent")
    server.send(cut, service="c cut")
    server.send(trace({"http.route": "/"}), bad, service="d plain")
    server.stop()
    report = " ".join(command("doctor", "--db", server.db).stdout.split())
    in_order = [
        *("a healthy: 2 spans, 1 trace", "openinference", "spanscore.expected.answer"),
        *("b silent", "genai", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        *("c cut", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        *("d plain", "none recognised", "Rejected", "trace id"),
    ]
    for words in in_order:
        assert words in report
        report = report.partition(words)[2]


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("[limits", "not valid TOML"),
        ("[limit]", "no setting limit"),
        ("[limits]\nrequest_mb = 0", "limits.request_mb"),
        ("[redact]\npatterns = ['(']", "not a regular expression"),
        ("[[score]]\nname = 'a.b'", "letters, digits"),
        ("[[score]]\nname = 'groundednes'", "Did you mean groundedness"),
        ("[[score]]\nname = 'length'\n[[score]]\nname = 'length'", "two scores"),
        ("[[score]]\nname = 'answer_similarity'\ntreshold = 1", "no option 'treshold'"),
        ("[[score]]\nname = 'answer_similarity'\nthreshold = 'high'", "threshold = 'high'"),
        ("[[score]]\nname = 'regex'", "needs the option 'pattern'"),
        ("[[score]]\nname = 'judge'\nrubric = 'clarity'", r"needs a \[judge\] table"),
        ("[[score]]\nname = 'python_runs'\nallow_execution = true", "offline"),
        ("[[score]]\nname = 'a'\nevaluator = 'no_such_module:f'", "cannot import"),
    ],
)
def test_a_bad_configuration_names_its_cause(tmp_path, config, complaint):
    (path := tmp_path / "bad.toml").write_text(config, "utf-8-sig")
    with pytest.raises(SettingsError, match=complaint):
        load_settings(path).rules(tmp_path / "a.duckdb")


def test_the_configurations_scores_always_run_and_replace_a_default_of_their_name(tmp_path):
    (path := tmp_path / "a.toml").write_text(
        "[[score]]\nname = 'answer_similarity'\nthreshold = 0.9"
    )

    def versions(path, evaluators):
        rules = load_settings(path, evaluators).rules(tmp_path / "a.duckdb")
        return [rule.version for rule in rules if rule.name == "answer_similarity"]

    assert versions(path, "none") == versions(path, None) != versions(None, None)


def test_importing_spanscore_loads_no_heavy_library():
    code = "import sys, spanscore; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"duckdb", "numpy", "grpc", "opentelemetry", "pydantic"}.isdisjoint(loaded)


def test_results_are_printed_whole_in_an_ascii_locale(shared):
    query = ("SELECT chr(249) AS letter", "--url", shared.url, "--format", "json")
    done = command("sql", *query, env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout) == [{"letter": "ù"}]
