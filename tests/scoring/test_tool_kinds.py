"""The `[tools]` table, and MCP's hint that a tool only reads."""

import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from pydantic import TypeAdapter

from spanscore import evaluate
from spanscore.config.file import ConfigFile, SettingsError, load_settings, with_evaluators
from spanscore.scoring.stored_traces import PortableTrace
from support.own_evaluators import TOOLS, kinds
from support.spans import agent, id_of, llm, tool, trace

HINTS = {
    "order_status": None,
    "shipping_status": None,
    "search_docs": True,
    "cancel": False,
    "pay": False,
}
OFFERED = [{"name": name, "annotations": {"readOnlyHint": hint}} for name, hint in HINTS.items()]
CALLS = [{"name": name, "arguments": {"query": "parcels"}} for name in HINTS]
STEPS = [llm(*CALLS, tools=OFFERED), *(tool(call, f"Found by {call['name']}.") for call in CALLS)]
WRITES = {
    "order_status": True,
    "shipping_status": None,
    "search_docs": False,
    "cancel": False,
    "pay": True,
}
SEEN = {"calls": WRITES, "tools": WRITES, "documents": ["Found by shipping_status."]}


def test_workers_and_trials_read_the_table(collector):
    collector.scored(spans := trace(agent(tool_calls=[]) | {"kinds": True}, *STEPS))
    query = f"SELECT explanation FROM scores WHERE name = 'kinds' AND trace_id = '{id_of(spans)}'"
    [[seen]] = collector.queries.run(query).rows
    assert json.loads(seen) == SEEN
    [sent] = collector.call("agreement/traces", {"trace_ids": [id_of(spans)]})
    tried = TypeAdapter(PortableTrace).validate_python(sent).trace(ConfigFile().tools)
    assert [span.call.name for span in tried.retrievers] == ["search_docs"]


def test_an_offline_run_reads_the_table_and_no_other(tmp_path):
    provider = TracerProvider()

    def executor(question):
        for attributes in STEPS:
            provider.get_tracer("agent").start_span("step", attributes=attributes).end()
        return "Done."

    table = "".join(f"{key} = {json.dumps(names)}\n" for key, names in TOOLS.items())
    (config := tmp_path / "a.toml").write_text(f"[tools]\n{table}[alerts]\nwebhook = '$NOT_SET'\n")
    options = {"store": False, "config": config, "tracer_provider": provider}
    [row] = evaluate([{"data": "Where is it?"}], executor, [kinds], **options).rows
    assert json.loads(row.outcomes["kinds"].explanation) == SEEN


def test_the_table_is_part_of_a_rules_version(tmp_path):
    files = (ConfigFile(), ConfigFile(tools={}), ConfigFile(tools=TOOLS))
    a, b, c = (with_evaluators(file, "tool_path").rules(tmp_path)[0].version for file in files)
    assert a == b != c


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('reads = ["pay"]\nwrites = ["pay"]', "'pay' is in both reads and writes"),
        ('write = ["pay"]', "Did you mean writes"),
        ('writes = "pay"', "tools.writes: Input should be a valid list"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, table, complaint):
    (config := tmp_path / "a.toml").write_text(f"[tools]\n{table}")
    with pytest.raises(SettingsError, match=complaint):
        load_settings(config)
