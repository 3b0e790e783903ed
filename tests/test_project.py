"""The package holds all the source, and the manual holds to the code."""

import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from typer.main import get_command

import spanscore
from spanscore.api import operations
from spanscore.cli.commands import app
from spanscore.config.file import ConfigFile, load_settings
from spanscore.evaluators.registry import BUILTINS
from support.process import ENVIRONMENT

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(language, page=None):
    text = PAGES[ROOT / "docs" / page] if page else MANUAL
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_a_wheel_made_from_the_source_archive_holds_every_file(tmp_path):
    [archive] = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path / "source", filter="data")
    [source] = (tmp_path / "source").iterdir()
    [wheel] = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    files = (path for path in (ROOT / "src").rglob("*.*") if path.suffix != ".pyc")
    with zipfile.ZipFile(wheel) as built:
        assert {str(path.relative_to(ROOT / "src")) for path in files} <= set(built.namelist())


def commands_and_flags(group):
    for name, command in getattr(group, "commands", {}).items():
        yield name
        yield from (f for p in command.params for f in p.opts if f.startswith("--"))
        yield from commands_and_flags(command)


def test_every_flag_setting_evaluator_and_column_is_in_the_manual(shared):
    schema = ConfigFile.model_json_schema()
    keys = [key for table in (schema, *schema["$defs"].values()) for key in table["properties"]]
    columns = shared.sql(
        "SELECT column_name FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"
    )
    names = {*commands_and_flags(get_command(app)), *keys, *BUILTINS, *spanscore.__all__}
    names |= {name for [name] in columns}
    assert {name for name in names if not re.search(rf"(?<![\w-]){name}\b", MANUAL)} == set()


def test_every_route_is_on_the_api_page():
    streamed = ["export", "backup", "import/traces", "import/logs"]
    listed = re.findall(r"`/api/([a-z_/]+)`", PAGES[ROOT / "docs/api.md"])
    assert set(listed) == {*operations(), *streamed, "public/otel"}


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
            assert not anchor or anchor in anchors, f"{page.name}: {file}#{anchor}"


@pytest.mark.parametrize("query", blocks("sql"), ids=lambda query: query[:30])
def test_the_manuals_queries_run(shared, query):
    assert shared.api("sql", {"sql": query}).json()["columns"]


CONFIGURING = ("operations", "evaluators", "monitoring", "scaling")


@pytest.mark.parametrize(
    "config",
    [text for page in CONFIGURING for text in blocks("toml", f"{page}.md")],
    ids=lambda text: text[:8],
)
def test_the_manuals_configurations_load(tmp_path, monkeypatch, config):
    monkeypatch.setenv("SLACK_WEBHOOK", "http://127.0.0.1/hook")
    (tmp_path / "a.toml").write_text(config)
    assert load_settings(tmp_path / "a.toml").rules(tmp_path / "a.duckdb")


@pytest.mark.parametrize(
    ("code", "service", "failures"),
    [
        ((ROOT / "examples/quickstart.py").read_text(), "quickstart", [["parameter_extraction"]]),
        (blocks("python", "sending.md")[0], "manual", []),
    ],
    ids=["quickstart", "decorators"],
)
def test_the_example_agents_are_scored(shared, code, service, failures):
    environment = ENVIRONMENT | {"OTEL_EXPORTER_OTLP_ENDPOINT": shared.url}
    subprocess.run(
        [sys.executable, "-c", code.replace("shop", service)], env=environment, check=True
    )
    shared.flush()
    ours = f"scores s JOIN traces USING (trace_id) WHERE service = '{service}'"
    assert shared.sql(f"SELECT count(score) >= 3 FROM {ours}") == [[True]]
    assert shared.sql(f"SELECT s.name FROM {ours} AND NOT passed") == failures
