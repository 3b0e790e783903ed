"""`spanscore eval` and `spanscore compare`, and the manual's samples of them."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from spanscore.cli.commands import app
from spanscore.experiments.cli_hook import CliHook, active
from support.mock_openai import MockOpenAI, verdict
from support.process import ENVIRONMENT, command

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/experiments.md").read_text("utf-8")
NASTY = "<b>|@all \x1b[31m ]]> \ufffe"


@pytest.fixture
def cli(shared, tmp_path):
    """Runs a command in this process, with the shared server for its database."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def invoke(line):
        return CliRunner().invoke(
            app, [*shlex.split(line), "--url", shared.url], catch_exceptions=False
        )

    yield invoke
    for name in (
        "agent",
        "sales_agent",
        "examples",
        "examples.finance_agent",
        "examples.orders_agent",
    ):
        sys.modules.pop(name, None)


@pytest.fixture
def quiz():
    Path("quiz.csv").write_text("Frage;Antwort;skill\na;A;x\nb;B;x\n007;7;y\nboom;B;y\n")
    Path("agent.py").write_text(
        f"def answer(q):\n    print('noise')\n    return {{'007': {NASTY!r}}}.get(q) or "
        "{'a': 'A', 'b': 'B'}[q]\n"
    )
    columns = "--column question=Frage --column answer=Antwort"
    return f"eval quiz.csv --agent agent:answer {columns} --evaluators exact_match"


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{8}\b(: http\S+|\.)?", "ID", text).strip()


@pytest.mark.parametrize(
    "sample", re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL), ids=lambda text: text[12:50]
)
def test_the_manuals_samples_are_what_is_printed(cli, sample):
    for line, printed in re.findall(r"\$ spanscore (.*)\n((?:(?!\$ ).*\n)*)", sample):
        done = cli(line.removesuffix(" > /dev/null"))
        assert done.exit_code == 0
        assert not printed or without_ids(done.stdout) == without_ids(printed)


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("length.py", "short  67% correct (2/3,"),
        ("sales.py --by skill", "  skill=chart     50% correct (1/2,"),
        ("finance.csv --agent examples.finance_agent:answer --by Topic", "=calculation  0% "),
    ],
    ids=["length", "sales", "finance"],
)
def test_the_examples_find_their_agents_mistakes(cli, arguments, line):
    done = cli(f"eval examples/{arguments}")
    assert done.exit_code == 0 and line in done.stdout


def test_the_manuals_python_runs(shared):
    with active(CliHook({"url": shared.url})):
        for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
            names = {}
            exec(code, names)
            for name in names:
                if name.startswith("test_"):
                    names[name]()


def test_the_tutorial_leads_from_a_live_failure_to_a_passing_gate(cli, shared, monkeypatch):
    page = (ROOT / "docs/regressions.md").read_text("utf-8")
    steps = re.findall(r"(?m)^\$ (\w+) (.*)\n((?:(?!\$ |```).*\n)*)", page)
    codes = []
    for program, line, shown in steps:
        if program == "python":
            environment = ENVIRONMENT | {"OTEL_EXPORTER_OTLP_ENDPOINT": shared.url}
            printed = subprocess.check_output([sys.executable, line], env=environment, text=True)
            shared.flush()
        else:
            done = cli(line)
            printed, codes = done.output, [*codes, done.exit_code]
        # A line that is only "…" stands for any lines.
        pattern = re.sub("(?m)^…\n", "\0", shown).split("\0")
        assert re.fullmatch(".*".join(map(re.escape, pattern)), printed, re.DOTALL), printed
    assert codes == [0, 0, 1, 0]
    monkeypatch.syspath_prepend(".")
    with active(CliHook({"url": shared.url})):
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1] + "test_regressions()", {})


def test_the_workflow_gates_on_the_example(cli):
    workflow = Path("examples/github-workflow.yml").read_text()
    [line] = re.findall("run: spanscore (.*)", workflow)
    assert cli(line).exit_code == 0
    assert "does not reproduce" in Path("report.md").read_text()
    assert cli(line.replace("careful", "careless")).exit_code == 1


def test_the_examples_use_the_judge_when_one_is_configured(cli):
    def grade(request):
        if "5" in request.labels:
            return verdict("2" if "cold morning" in request.prompt else "5")
        return verdict("correct")

    with MockOpenAI(grade) as judge:
        config = Path("examples/judge.toml").read_text()
        Path("judge.toml").write_text(re.sub(r"http://[^\"]+", judge.url, config))
        summaries = cli("eval examples/summaries.py --config judge.toml --fail-under quality=4")
        agent = "--agent examples.finance_agent:answer"
        finance = cli(f"eval examples/finance.csv {agent} --config judge.toml")
    assert "quality  67% correct (2/3, 95% interval 21–94), 0 failed, mean 4.00" in summaries.stdout
    assert (summaries.exit_code, len(judge.requests)) == (0, 3 + 8)
    assert "100% correct (8/8" in finance.stdout


def test_reports_keep_users_text_as_text_and_a_failed_row_fails_the_gate(quiz, shared):
    flags = "--fail-under 50% --by skill --format json --output r.xml --output out/r.md"
    done = command(*f"{quiz} {flags} --url {shared.url}".split())
    assert done.returncode == 1
    assert "noise" in done.stderr and "Gate failed: 1 of 4 rows failed" in done.stderr
    [run] = json.loads(done.stdout)
    assert [(row["input"], row["status"]) for row in run["rows"]] == [
        *(("a", "passed"), ("b", "passed"), ("007", "wrong"), ("boom", "failed"))
    ]
    assert run["rows"][2]["output"] == NASTY
    assert run["by"]["skill"]["y"]["exact_match"]["failed"] == 1
    totals = ElementTree.parse("r.xml").getroot().attrib
    assert [totals[key] for key in ("tests", "failures", "errors")] == ["5", "2", "1"]
    markdown = Path("out/r.md").read_text()
    assert r"\<b\>\|" in markdown and "@all" not in markdown and "\x1b" not in markdown


def test_a_report_is_compared_with_a_stored_run(cli, quiz):
    first = cli(f"{quiz} --name flips --output before.json")
    assert first.exit_code == 0 and "\x1b" not in first.stdout
    Path("better.py").write_text("answer = lambda q: 'B'")
    cli(f"{quiz} --name flips --agent better.py:answer")
    by_name, by_file = cli("compare flips"), cli("compare before.json flips --fail-on-regression")
    assert by_name.stdout == by_file.stdout and by_file.exit_code == 0
    assert "✗ 1 a: A → B" in by_name.stdout
    backwards = cli("compare flips flips~1 --fail-on-regression --format json")
    assert (backwards.exit_code, json.loads(backwards.stdout)[0]["newly_failed"]) == (1, 1)
    assert "| fixed | 1 | a | B | A |" in cli("compare flips flips~1 --format markdown").stdout


def test_a_report_with_a_huge_explanation_can_be_read_back(cli):
    Path("long.py").write_text(
        "import spanscore\n"
        "spanscore.evaluate([{'data': 1}], str, [lambda o: (1, 'x' * 1_000_001)], store=False)"
    )
    cli("eval long.py --output long.json")
    assert "1 row paired" in cli("compare long.json long.json").stdout


def test_a_folder_runs_its_evaluations_past_a_broken_one(cli):
    Path("evals").mkdir()
    Path("evals/a.py").write_text("from spanscore import evaluate\nevaluate(1 / 0)")
    Path("evals/helper.py").write_text("raise SystemExit('not an evaluation')")
    shutil.copy("examples/capitals.py", "evals")
    done = cli("eval evals --repeats 2")
    assert done.exit_code == 2
    assert "ZeroDivisionError" in done.stderr and "not an evaluation" not in done.stderr
    assert "capitals: 4 rows, 2 times each" in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval absent.py", "There is no file or folder"),
        ("eval quiz.csv", "--agent module:function"),
        ("{quiz} --agent agent:absent", "Cannot import agent:absent"),
        ("{quiz} --fail-under exact=0.9", "Did you mean exact_match"),
        ("{quiz} --fail-under nan", "--fail-under takes a mean"),
        ("{quiz} --by skil", "Did you mean skill"),
        ("{quiz} --output r.txt", "--output takes"),
        ("{quiz} --timeout 0", "timeout"),
        ("eval examples/length.py --agent agent:answer", "are for a dataset"),
        ("eval examples/length.py --fail-under long=1", "There is no score 'long'"),
        ("eval examples/summaries.py --config absent.toml", "spanscore: examples/summaries.py: "),
        ("eval agent.py", "did not call evaluate()"),
        ("compare nothing", "There is no run 'nothing~1'"),
        ("compare one.json", "Name a second run"),
        ("compare absent.json a", "Cannot read absent.json"),
    ],
)
def test_bad_usage_is_named_before_the_agent_runs(cli, quiz, line, message):
    done = cli(line.format(quiz=quiz))
    assert (done.exit_code, message in done.stderr, "noise" in done.stdout) == (2, True, False)
