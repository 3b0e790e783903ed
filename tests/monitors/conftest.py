import pytest

from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.service.collector import Collector
from support.mock_openai import MockOpenAI, Response
from support.monitored_collector import Watching

_TABLES = (
    *("journal", "traces", "scores", "tool_calls", "pending", "marks", "monitor_states", "outbox"),
    *("alerts", "alert_examples", "alert_slices", "recoveries"),
    *("dismissals", "issue_states", "issue_notices"),
)


@pytest.fixture(scope="session")
def routing_collector(tmp_path_factory):
    settings = with_evaluators(ConfigFile(), "function_choice,parameter_extraction")
    with Collector(tmp_path_factory.mktemp("monitors") / "a.duckdb", settings) as collector:
        yield collector


@pytest.fixture
def watching(routing_collector):
    """Its worker is slow to start, so the collector is emptied and used again."""
    emptying = ";".join(f"DELETE FROM private.{table}" for table in _TABLES)
    routing_collector.writer.write(lambda cursor: cursor.execute(emptying))
    return Watching(routing_collector)


@pytest.fixture
def webhook():
    with MockOpenAI(lambda _: Response(b"ok")) as server:
        yield server
