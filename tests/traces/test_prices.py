"""Usage and cost. Claude Sonnet 4.5 costs $3 in, $15 out, $0.30 to read and $3.75 to write."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spanscore.traces.assembly import assemble
from spanscore.traces.model import Endpoint, Span
from spanscore.traces.prices import price
from spanscore.traces.summary import summarise
from support.spans import KIND
from tests.traces.test_assembly import assembled, nest
from tests.traces.test_variants import ANSWERED, ASKED, chat, spelt

COUNTS = st.integers(0, 150_000)
SONNET = "claude-sonnet-4-5"
MILLION = {"input": 1_000_000, "output": 0}


def call(model=SONNET, **usage):
    counts = {f"gen_ai.usage.{key}": count for key, count in usage.items()}
    return chat([ASKED], ANSWERED) | {"gen_ai.request.model": model} | counts


def counted(**counts):
    return {f"llm.token_count.{key.replace('__', '.')}": count for key, count in counts.items()}


def langfuse(**usage):
    return spelt({"langfuse.observation.usage_details": usage})


def response(usage, **more):
    return spelt({"output.value": ANSWERED | {"usage": usage} | more}) | {KIND: "LLM"}


@pytest.mark.parametrize("model", ["gpt-4o-mini", SONNET, "gemini-2.5-pro"])
@settings(derandomize=True, max_examples=30, deadline=None)
@given(COUNTS, COUNTS, COUNTS, COUNTS, COUNTS)
@example(199_995, 10, 5, 0, 0)
@example(199_996, 10, 5, 0, 0)
def test_a_price_is_the_librarys_own_in_every_tier(model, new, made, read, written, for_an_hour):
    counts = {"input": new + read + written + for_an_hour, "output": made, "cache_read": read}
    counts |= {"cache_write": written + for_an_hour, "cache_write_1h": for_an_hour}
    usage = Usage(**{f"{name}_tokens": count for name, count in counts.items()})
    assert price(model, counts) == pytest.approx(float(calc_price(usage, model).total_price))


@pytest.mark.parametrize(
    "sent",
    [
        call(input_tokens=1600, output_tokens=10, cache_read_tokens=400, cache_write_tokens=200),
        call(
            **{"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1610},
            **{"cache_read_input_tokens": 400, "cache_write_input_tokens": 200},
        ),
        counted(
            prompt=1600,
            completion=10,
            prompt_details__cache_read=400,
            prompt_details__cache_write=200,
        ),
        langfuse(input=1000, output=10, input_cache_read=400, input_cache_creation=200),
        langfuse(input=1600, output=10, total=1610, input_cache_read=400, input_cache_creation=200),
        counted(prompt=1000, completion=10)
        | response(
            {
                "input_tokens": 1000,
                "cache_read_input_tokens": 400,
                "cache_creation_input_tokens": 200,
            }
        ),
        response(
            {"inputTokens": 1000, "outputTokens": 10, "totalTokens": 1610}
            | {"cacheReadInputTokens": 400, "cacheWriteInputTokens": 200}
        ),
        {
            "ai.usage.inputTokens": 1600,
            "ai.usage.outputTokens": 10,
            "ai.usage.cachedInputTokens": 400,
        }
        | {"ai.usage.inputTokenDetails.cacheWriteTokens": 200},
    ],
)
def test_one_call_costs_the_same_however_it_is_counted(sent):
    trace = assembled(call() | sent)
    assert (trace.input_tokens, trace.output_tokens) == (1600, 10)
    assert trace.cost == trace.root.cost == pytest.approx((3000 + 150 + 120 + 750) / 1e6)


@pytest.mark.parametrize(
    "sent",
    [
        counted(prompt=10, completion=200, total=1010),
        counted(prompt=10, completion=200, completion_details__reasoning=800),
        counted(prompt=10, completion=1000, completion_details__reasoning=800, total=1010),
        langfuse(input=10, output=200, output_reasoning=800),
    ],
)
def test_thinking_is_output_once(sent):
    assert summarise(sent)[-2:] == (10, 1000)


@pytest.mark.parametrize(
    "sent",
    [
        {"gen_ai.usage.cost": 0.02},
        {"gen_ai.usage.input_cost": 0.015, "gen_ai.usage.output_cost": "0.005"},
        {"llm.cost.total": 0.02},
        {"operation.cost": 0.02},
        spelt({"langfuse.observation.cost_details": {"input": 0.015, "output": 0.005}}),
        spelt({"mlflow.llm.cost": {"total_cost": 0.02}}),
        response({"cost": 0.02}),
    ],
)
def test_the_senders_own_cost_comes_first(sent):
    assert assembled(call(input_tokens=10, output_tokens=1) | sent).cost == 0.02


def test_a_senders_cost_of_zero_is_not_believed():
    assert assembled(call(input_tokens=1000, output_tokens=0, cost=0)).cost == 0.003


@pytest.mark.parametrize(
    ("model", "endpoint", "dollars"),
    [
        ("our-own-model", Endpoint(), None),
        ("ollama/deepseek-r1:8b", Endpoint(), None),
        ("deepseek-r1:8b", Endpoint("openai"), None),
        ("deepseek-r1", Endpoint("openai", "http://localhost:11434/v1"), None),
        ("deepseek-ai/DeepSeek-R1", Endpoint(), None),
        ("gpt-oss-120b", Endpoint("openai"), None),
        ("whisper-1", Endpoint(), None),
        ("openai/gpt-oss-120b", Endpoint("openai", "api.groq.com"), 0.33),
        ("litellm_proxy/gpt-5", Endpoint(), 1.25),
        ("gpt-5", Endpoint("strands-agents", "127.0.0.1", "auto"), 1.25),
        ("gpt-5", Endpoint(tier="flex"), 0.625),
        ("gpt-5", Endpoint(tier="batch"), 0.625),
        ("gpt-5", Endpoint(tier="priority"), 2.5),
        ("gpt-5", Endpoint(tier="reserved"), None),
        ("models/gemini-2.5-flash", Endpoint(), 0.3),
        ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", Endpoint(), 1.1),
    ],
)
def test_a_price_depends_on_who_served_the_call(model, endpoint, dollars):
    when = datetime(2026, 12, 20, tzinfo=UTC).timestamp()
    assert price(model, MILLION, endpoint, when) == dollars


def test_a_call_is_priced_at_its_own_date_and_hour():
    def cost(model, *when):
        start = int(datetime(*when, tzinfo=UTC).timestamp()) * 10**9
        used = call(model, input_tokens=1_000_000, output_tokens=0)
        return assemble([Span(attributes=used, start_ns=start)]).cost

    assert (cost("o3", 2025, 6, 1), cost("o3", 2025, 7, 1)) == (10, 2)
    assert cost("deepseek-chat", 2025, 6, 1, 20) < cost("deepseek-chat", 2025, 6, 1, 12)


def test_a_hosted_search_is_billed():
    usage = {
        "input_tokens": 1000,
        "output_tokens": 0,
        "server_tool_use": {"web_search_requests": 2},
    }
    assert assembled(call() | response(usage)).cost == 0.023


@pytest.mark.parametrize(
    ("second", "dollars"),
    [
        (call(), None),
        (call(input_tokens=1000), None),
        (call("our-own-model", input_tokens=1, output_tokens=1), None),
        (call(input_tokens=1, output_tokens=1, total_tokens=9000), None),
        (nest(call(), status="error"), 0.003),
    ],
)
def test_a_cost_that_is_partly_unknown_is_not_given(second, dollars):
    trace = assembled(nest({}, call(input_tokens=1000, output_tokens=0), second))
    assert (trace.cost, trace.model_calls[0].cost) == (dollars, 0.003)


@pytest.mark.parametrize(
    ("total", "second", "tokens", "dollars"),
    [
        (counted(prompt=9000, completion=0), call(input_tokens=2000, output_tokens=0), 3000, 0.009),
        (counted(prompt=3000, completion=0), call(), 3000, 0.009),
        ({"llm.cost.total": 0.07}, call(input_tokens=2000, output_tokens=0), 3000, 0.07),
    ],
)
def test_a_runs_own_total_fills_in_for_its_calls(total, second, tokens, dollars):
    first = call(input_tokens=1000, output_tokens=0)
    trace = assembled(nest({KIND: "AGENT"} | total, first, second))
    assert (trace.input_tokens, trace.cost) == (tokens, dollars)
    assert sum(span.cost or 0 for span in trace.spans) == pytest.approx(dollars)


def test_a_call_that_two_tracers_report_has_its_cost_once():
    outer = call(input_tokens=1000, output_tokens=0)
    trace = assembled(nest(outer, nest(outer | {"gen_ai.usage.cache_read_tokens": 500}, scope="b")))
    assert [span.cost for span in trace.spans] == [0.00165, None]


@pytest.mark.parametrize(("thread", "session"), [("t-7", "t-7"), (140213, None)])
def test_opiks_thread_is_a_session(thread, session):
    assert summarise({"thread_id": thread}).session_id == session
