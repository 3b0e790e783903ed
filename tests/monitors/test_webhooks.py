"""Delivery, and the configuration that sets it up."""

import re
import socket
from pathlib import Path

import pytest

from spanscore.config.file import SettingsError, load_settings
from spanscore.config.monitors import AlertSettings, MonitorSettings
from spanscore.util.errors import InputError
from support.mock_openai import Response
from support.monitored_collector import good, many

FLOOR = '[[monitor]]\nscore = "function_choice"\nmin_pass_rate = 0.9\n'
PAGE = (Path(__file__).parents[2] / "docs/monitoring.md").read_text("utf-8")


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("spanscore.monitors.webhook._LONGEST_PAUSE_SECONDS", 0)


@pytest.mark.usefixtures("no_pauses")
def test_a_dead_webhook_holds_up_no_other_and_is_never_named(
    watching, webhook, caplog, monkeypatch
):
    monkeypatch.setenv("HOOK", webhook.url.replace("//", "//bot:SECRET@"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unheard.getsockname()[1]}/SECRET"
        watching.start(f'[alerts]\nwebhook = "{dead}"\n{FLOOR}webhook = "$HOOK"')
        watching.scored(many(12))
        watching.deliver()
        watching.deliver()
    [request] = webhook.requests
    assert request.headers["Authorization"] == "Basic Ym90OlNFQ1JFVA=="
    assert caplog.text.count("Connection refused") == 1
    assert "SECRET" not in caplog.text and "127.0.0.1" not in caplog.text
    assert (watching.figure("webhook_backlog"), watching.figure("webhook_failures_total")) == (1, 2)


@pytest.mark.usefixtures("no_pauses")
def test_retries_keep_order_follow_no_redirect_and_pass_a_refused_message(watching, webhook):
    moved = Response(b"", 302, {"Location": f"{webhook.url}/elsewhere"})
    replies = [Response(b"", 500), moved, *[Response(b"invalid_payload", 400)] * 3]
    webhook.respond = lambda _: replies.pop(0) if replies else Response(b"ok")
    watching.start(f'{FLOOR}webhook = "{webhook.url}"')
    watching.scored(many(12))
    watching.scored(many(60, good))
    for _ in range(8):
        watching.deliver()
    assert [request.body["state"] for request in webhook.requests] == ["firing"] * 5 + ["resolved"]
    assert len({request.headers["Idempotency-Key"] for request in webhook.requests}) == 2


def test_retry_after_is_obeyed(watching, webhook, no_pauses):
    webhook.respond = lambda _: Response(b"", 429, {"Retry-After": 300})
    watching.start(f'{FLOOR}webhook = "{webhook.url}"')
    watching.scored(many(12))
    watching.deliver()
    watching.deliver()
    assert len(webhook.requests) == 1


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ('score = "a"\nmin_passrate = 0.9', "Did you mean min_pass_rate?"),
        ('score = "a"\nmin_pass_rate = 90', "less than or equal to 1"),
        ('score = "a"\nwindow = "soon"', "not a duration"),
        ('score = "a"\nwebhook = "hooks.example/SECRET"', "webhook: this is not a URL"),
        ('score = "a"\nwebhook = "file:///SECRET"', "webhook: this is not a URL"),
        ('score = "a"\nwebhook = "$NO_SUCH_HOOK"', "NO_SUCH_HOOK is not set"),
        ('score = "a"\nwebhok = "https://hooks.example/SECRET"', "Did you mean webhook?"),
        ('min_pass_rate = 0.9\nwebhook = "https://hooks.example/SECRET"', "name what to watch"),
        ("max_cost = 1\nmax_error_rate = 0.1", "of their own"),
        ('metric = "latncy"', "Did you mean latency?"),
        ('score = "a"\nservice = "shop"', "Write filter = { service"),
        ('metric = "silence"', "max_silence"),
        ('score = "a"\nmin_mean = 4', "best_score"),
    ],
)
def test_a_mistake_is_named_and_the_url_is_not(tmp_path, keys, complaint):
    (tmp_path / "a.toml").write_text(f"[[monitor]]\n{keys}")
    with pytest.raises(SettingsError, match=re.escape(complaint)) as raised:
        load_settings(tmp_path / "a.toml")
    assert "monitor.1" in str(raised.value) and "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    ("score", "complaint"),
    [("function_choise", "Did you mean function_choice?"), ("groundedness", "does not run")],
)
def test_a_monitor_that_could_never_see_a_score_stops_the_start(watching, score, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        watching.start(f'[[monitor]]\nscore = "{score}"')


def test_the_manuals_examples_start_and_it_has_every_key_and_metric(watching, shared, monkeypatch):
    monkeypatch.setenv("SLACK_WEBHOOK", "https://hooks.example/1")
    for config in re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL):
        watching.start(config)
    exposed = shared.post("/metrics", method="GET").body.decode()
    names = re.findall(r"# TYPE spanscore_(\w+)", exposed)
    assert len(names) > 15
    keys = [*MonitorSettings.model_fields, *AlertSettings.model_fields]
    assert [name for name in [*names, *keys] if f"`{name}`" not in PAGE] == []
