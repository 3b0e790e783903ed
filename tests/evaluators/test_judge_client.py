import asyncio
import socket
import subprocess
import sys
import threading
import time

import pytest
from opentelemetry import context

from spanscore.evaluators.case import Case
from spanscore.evaluators.judge import Judge, JudgeSettings, chat, judge, state
from spanscore.evaluators.runner import run
from spanscore.traces.outcomes import Failed, Score
from support.mock_openai import HANG, MockOpenAI, Response, completion, error, first_label, verdict

POLITE = {"prompt": "Is this reply polite? {{output}}", "labels": {"polite": 1, "rude": 0}}
# A dollar for a hundred tokens of output: a call is booked at $0.40, and then costs $0.20.
PRICED = {"input_price": 0, "output_price": 10_000, "max_output_tokens": 40}


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(chat, "FIRST_PAUSE_SECONDS", 0.001)


@pytest.fixture
def server():
    with MockOpenAI() as mock:
        yield mock


@pytest.fixture
def connect(server):
    """Gives a function from texts to their outcomes, which runs a new event loop each time."""

    def connect(path=None, **table):
        settings = JudgeSettings(**{"model": "mock", "base_url": server.url} | table)
        evaluator = judge(client=Judge(settings, path), **POLITE)

        async def score(texts):
            return await asyncio.gather(*(run(evaluator, Case(output=text)) for text in texts))

        return lambda *texts: asyncio.run(score(texts))

    return connect


def many(count):
    return [f"text {number}" for number in range(count)]


def slowly(request):
    time.sleep(0.03)
    return first_label(request)


def test_building_imports_no_client_and_touches_no_file(server, tmp_path):
    script = f"""
import pathlib, sys
from spanscore.evaluators.judge import Judge, JudgeSettings, judge
settings = JudgeSettings(model="gpt-4o-mini", base_url={server.url!r})
judge(client=Judge(settings, pathlib.Path("state")), rubric="clarity")
assert not {{"openai", "genai_prices"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_identical_questions_share_a_call_and_are_charged_once(server, connect):
    server.respond = slowly
    ask = connect(**PRICED)
    outcomes = ask(*["same"] * 5) + ask("same")
    assert len(server.requests) == 1
    assert sorted(outcome.usage for outcome in outcomes) == [(0, 0, 0)] * 5 + [(100, 20, 0.2)]


def test_concurrency_is_bounded_across_threads(server, connect):
    server.respond = slowly
    ask = connect(concurrency=3)
    threads = [threading.Thread(target=ask, args=many(12)[start::2]) for start in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(server.requests) == 12 and 1 < server.most_at_once <= 3


def test_the_cache_is_per_model_and_drops_the_oldest(server, connect, tmp_path, monkeypatch):
    monkeypatch.setattr(state, "MOST_VERDICTS", 2)
    ask = connect(tmp_path / "state")
    for text in "abcbc":
        ask(text)
    assert len(server.requests) == 3
    ask("a")
    connect(tmp_path / "state", model="other")("a")
    assert len(server.requests) == 5


def test_a_failure_is_not_cached(server, connect):
    replies = iter(["Hmm.", verdict("polite")])
    server.respond = lambda _: next(replies)
    ask = connect()
    assert [type(outcome) for outcome in ask("a") + ask("a")] == [Failed, Score]


def test_verdicts_and_spending_survive_a_kill(server, connect, tmp_path):
    second_call = threading.Event()

    def respond(request):
        if "second" not in request.prompt:
            return first_label(request)
        second_call.set()
        return HANG

    server.respond = respond
    script = f"""
import asyncio, pathlib
from spanscore.evaluators.judge import Judge, JudgeSettings, judge
settings = JudgeSettings(model="mock", base_url={server.url!r}, **{PRICED})
polite = judge(client=Judge(settings, pathlib.Path("state")), **{POLITE})
for text in ("first", "second"):
    asyncio.run(polite(output=text))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        reached = second_call.wait(60)
        process.kill()
    assert reached
    # $0.20 was spent and $0.40 booked, so $0.40 more do not fit.
    first, third = connect(tmp_path / "state", daily_usd=0.9, **PRICED)("first", "third")
    assert first.passed and "daily cap (daily_usd = 0.9)" in third.error
    assert len(server.requests) == 2


def test_the_cap_holds_under_concurrency_and_lifts_the_next_day(server, connect, monkeypatch):
    server.respond = slowly
    ask = connect(daily_usd=1.1, concurrency=16, **PRICED)
    outcomes = ask(*many(30))
    assert sum(isinstance(outcome, Score) for outcome in outcomes) == len(server.requests) == 4
    monkeypatch.setattr(state, "today", lambda: "tomorrow")
    assert ask("more")[0].passed


def test_a_model_with_no_price_is_capped_in_tokens(server, connect):
    server.respond = lambda _: completion(verdict("polite"), tokens=(1_000, 2_000))
    outcomes = connect(daily_tokens=8_000)(*many(5))
    scored = [outcome for outcome in outcomes if isinstance(outcome, Score)]
    assert [outcome.usage for outcome in scored] == [(1_000, 2_000, None)] * 2


def test_usage_is_estimated_where_the_server_reports_none(server, connect):
    server.respond = lambda _: completion(verdict("polite"), tokens=None)
    [outcome] = connect(**PRICED)("a")
    assert min(outcome.usage) > 0


def test_refused_calls_cost_nothing(server, connect):
    server.respond = lambda _: error(404, "no such model")
    outcomes = connect(daily_usd=0.5, **PRICED)(*many(4))
    assert all("404: no such model" in outcome.error for outcome in outcomes)


def test_a_damaged_state_file_is_named_and_stops_calls(server, connect, tmp_path):
    (tmp_path / "state").write_text("not a database" * 100)
    [outcome] = connect(tmp_path / "state")("a")
    assert str(tmp_path / "state") in outcome.error and not server.requests


@pytest.mark.parametrize(
    ("rejected", "refusal", "left"),
    [
        (
            "temperature",
            error(400, "Unsupported value", param="temperature", code="unsupported_value"),
            {"max_tokens", "response_format"},
        ),
        (
            "max_tokens",
            error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            {"temperature", "max_completion_tokens", "response_format"},
        ),
        (
            "response_format",
            error(400, "json_schema is not supported"),
            {"temperature", "max_tokens"},
        ),
    ],
)
def test_a_rejected_parameter_is_dropped_once(server, connect, rejected, refusal, left):
    server.respond = lambda request: refusal if rejected in request.body else verdict("polite")
    ask = connect()
    assert ask("a")[0].passed and ask("b")[0].passed
    assert len(server.requests) == 3
    assert set(server.requests[-1].body) == {"model", "messages", *left}


@pytest.mark.parametrize(
    "message",
    [
        "No.",
        "'max_tokens' is too large: 2048. This model's maximum context length is only 4096 tokens",
        "Failed to parse grammar",
    ],
)
def test_one_bad_request_drops_no_parameter(server, connect, message):
    replies = iter([error(400, message)])
    server.respond = lambda _: next(replies, verdict("polite"))
    ask = connect()
    assert "400" in ask("bad")[0].error and ask("good")[0].passed
    sent = {"model", "messages", "temperature", "max_tokens", "response_format"}
    assert [set(request.body) for request in server.requests] == [sent, sent]


def test_no_call_is_made_without_an_output_limit(server, connect):
    server.respond = lambda _: error(400, "max_tokens and max_completion_tokens are unsupported")
    assert "unsupported" in connect()("a")[0].error
    limits = [{"max_tokens", "max_completion_tokens"} & set(r.body) for r in server.requests]
    assert limits == [{"max_tokens"}, {"max_completion_tokens"}]


def test_thinking_that_only_the_total_shows_is_charged(server, connect):
    reply = completion(verdict("polite"), tokens=(100, 2))
    reply.body["usage"]["total_tokens"] = 124
    server.respond = lambda _: reply
    assert connect(**PRICED)("a")[0].usage == (100, 24, 0.24)


def test_a_prompt_that_ollama_cut_gets_no_verdict(server, connect):
    reply = completion(verdict("polite"), tokens=(4096, 20))
    server.respond = lambda _: reply
    assert connect()("word " * 6000)[0].passed
    reply.body["system_fingerprint"] = "fp_ollama"
    assert "OLLAMA_CONTEXT_LENGTH" in connect()("word " * 6000)[0].error


def test_a_query_in_the_address_is_kept_and_never_shown(server, connect):
    server.respond = lambda _: error(404, "No.")
    [outcome] = connect(base_url=f"{server.url}/chat/completions?api-version=1&key=secret")("a")
    assert server.requests[0].path == "/v1/chat/completions?api-version=1&key=secret"
    assert "secret" not in outcome.error and not outcome.retry


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (completion("", finish_reason="length"), "max_output_tokens"),
        (completion(None), "empty"),
        (completion(None, refusal="I cannot."), "refused to answer: 'I cannot.'"),
        (completion("Not polite."), "'Not polite.', which is not one of its labels"),
        (Response({"choices": []}), "did not send a chat completion"),
        (Response(b"<html>Sign in</html>"), "<html>Sign in"),
        (error(400, "exceeds the context size"), "Lower max_prompt_chars"),
        (error(401, "Who?"), "No key was sent"),
        (error(429, "Pay up", code="insufficient_quota"), "Pay up"),
        (error(429, "Later", headers={"Retry-After": 3600}), "429: Later"),
    ],
)
def test_a_useless_reply_is_a_failure_and_is_not_repeated(server, connect, response, message):
    server.respond = lambda _: response
    [outcome] = connect()("a")
    assert message in outcome.error and outcome.source == "llm"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Busy", headers={"Retry-After": 0}),
        error(500, "Busy"),
        error(529, "Busy"),
        error(200, "Busy", code=502),
        Response({"choices": [{"finish_reason": "error", "error": {"message": "Busy"}}]}),
    ],
)
def test_a_passing_fault_is_retried_now_and_again_later(server, connect, fault):
    replies = iter([fault, fault, "polite"])
    server.respond = lambda _: next(replies, fault)
    ask = connect(retries=2)
    assert ask("a")[0].passed
    outcomes = ask("b") + ask("c") + ask("d")
    assert all("Busy" in outcome.error and outcome.retry for outcome in outcomes)
    # In an outage, a question gets one try.
    assert ask("e")[0].retry and len(server.requests) == 13


def test_nothing_is_sent_during_a_pause_that_the_server_asks_for(server, connect):
    server.respond = lambda _: error(429, "Later", headers={"Retry-After": 600})
    ask = connect()
    assert all(outcome.retry for outcome in ask("a") + ask("b")) and len(server.requests) == 1


def test_a_question_that_keeps_timing_out_is_given_up(server, connect):
    server.respond = lambda _: HANG
    ask = connect(timeout=0.05)
    assert [ask("a")[0].retry for _ in range(3)] == [True, True, False]


def test_a_hanging_server_fails_a_batch_early_and_is_tried_again_at_once(server, connect):
    server.respond = lambda _: HANG
    ask = connect(timeout=0.5)
    assert all("timed out" in outcome.error for outcome in ask(*many(64)))
    assert len(server.requests) <= 8
    server.respond = first_label
    assert all(outcome.passed for outcome in ask(*many(6)))


def test_a_dead_server_fails_a_batch_early(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        errors = [outcome.error for outcome in connect(base_url=url)(*many(64))]
    assert all(f"{url} could not be reached" in text for text in errors)
    assert sum(text.startswith("Not sent") for text in errors) > 32


def test_content_goes_only_to_the_configured_server(server, connect, monkeypatch):
    with MockOpenAI() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        server.respond = lambda _: Response({}, 307, {"Location": f"{other.url}/chat/completions"})
        assert "Redirects are not followed" in connect()("a")[0].error
        assert len(server.requests) == 1 and not other.requests


def test_the_key_is_optional_and_never_shown(server, connect, monkeypatch):
    connect()("a")
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    connect()("a")
    assert "set JUDGE_KEY" in connect(api_key_env="JUDGE_KEY")("a")[0].error
    monkeypatch.setenv("JUDGE_KEY", "sk-private\n")
    server.respond = lambda _: error(401, "Wrong key sk-private")
    [refused] = connect(api_key_env="JUDGE_KEY")("a")
    assert "JUDGE_KEY" in refused.error and "sk-private" not in refused.error

    keys = [request.headers["Authorization"] for request in server.requests]
    assert keys == [None, "Bearer usual", "Bearer sk-private"]
    headers = server.requests[-1].headers
    assert "OpenAI-Organization" not in headers and "X-Gateway" not in headers


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (None, "OPENAI_API_KEY"),
        ("https://api.openai.com/v1/", "OPENAI_API_KEY"),
        ("http://localhost:11434/v1", "OPENAI_API_KEY"),
        ("http://[::1]:8080/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://gateway.example/v1", None),
    ],
)
def test_openais_key_is_not_offered_to_third_parties(url, variable):
    assert JudgeSettings(model="m", base_url=url).key_variable == variable


def test_a_url_in_the_environment_must_be_confirmed(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    with pytest.raises(ValueError, match="set base_url"):
        JudgeSettings(model="m")
    confirmed = JudgeSettings(model="m", base_url="https://gateway.example/v1")
    assert confirmed.key_variable == "OPENAI_API_KEY"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"daily_usd": 1}, "cannot be enforced"),
        ({"input_price": 1}, "both"),
        ({"base_url": "localhost:8080"}, "http or https"),
        ({"base_url": "https://me:secret@gateway.example"}, "password"),
        ({"api_key_env": "sk-secret"}, "not the key itself"),
        ({"api_key": "sk-secret"}, "api_key_env"),
        ({"concurrency": 0}, "concurrency"),
        ({"modle": "x"}, "modle"),
    ],
)
def test_bad_settings_are_refused_without_showing_secrets(table, message):
    with pytest.raises(ValueError, match=message) as refusal:
        JudgeSettings(model="mock", **table)
    assert "secret" not in str(refusal.value)


def test_instrumentation_is_suppressed_for_the_call_alone(connect, monkeypatch):
    from openai.resources.chat.completions import AsyncCompletions

    seen, create = [], AsyncCompletions.create

    async def instrumented(self, **options):
        seen.append(context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY))
        return await create(self, **options)

    monkeypatch.setattr(AsyncCompletions, "create", instrumented)
    assert connect()("a")[0].passed and seen == [True]
    assert context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY) is None


def test_questions_of_a_cancelled_caller_are_not_sent(server):
    arrived, release = threading.Event(), threading.Event()

    def respond(request):
        arrived.set()
        release.wait(60)
        return first_label(request)

    server.respond = respond
    client = Judge(JudgeSettings(model="mock", base_url=server.url, concurrency=1))
    polite = judge(client=client, **POLITE)

    async def scenario():
        batch = asyncio.gather(*(polite(output=text) for text in many(5)), return_exceptions=True)
        await asyncio.to_thread(arrived.wait, 60)
        batch.cancel()
        await asyncio.wait([batch])
        release.set()
        return await polite(output="later"), await polite(output="text 0")

    _, paid_for = asyncio.run(scenario())
    assert paid_for.usage == (0, 0, 0) and len(server.requests) == 2
