import asyncio
from functools import partial

import pytest

from spanscore.evaluators import builtin
from spanscore.evaluators.function_choice import function_choice
from spanscore.evaluators.models import Models
from spanscore.evaluators.runner import run
from spanscore.traces.model import Expected, Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Score, Skipped
from support.evaluation import on_calls
from support.routing_steps import CONVERSATIONS, FITTED, UNFITTED, case_of, everyday_rows

choice = partial(function_choice, models=Models())
evaluate = on_calls(choice())


def tool(name, description, *required):
    properties = {key: {"type": "string"} for key in required}
    return Tool(name, description, {"properties": properties, "required": list(required)})


SHOP = [
    tool("order_status", "Look up the status of an order.", "order_number"),
    tool("shipping_status", "Say when a parcel will arrive.", "tracking_id"),
    tool("cancel_order", "Cancel an order.", "order_number"),
    tool("get_weather", "Get the weather for a city.", "city"),
]
ASK = "What is the status of order 1234?"
STATUS = ToolCall("order_status", {"order_number": "1234"})
CANCEL = ToolCall("cancel_order", {"order_number": "1234"})


def against(made, expected, **options):
    calls = [ToolCall(name) for name in made]
    return on_calls(choice(**options))(calls, [{"name": name} for name in expected])


def live(request, calls, **fields):
    return evaluate(calls, tools=SHOP, messages=[Message("user", request)], **fields)


@pytest.mark.parametrize(
    ("made", "expected", "score"),
    [
        ("", "", 1),
        ("A", "", 0),
        ("", "A", 0),
        ("BA", "AB", 1),
        ("A", "AB", 0.5),
        ("AA", "A", 0.5),
        ("AC", "AB", 0.5),
    ],
)
def test_names_are_compared_in_any_order_counting_repeats(made, expected, score):
    result = against(made, expected)
    assert (result.score, result.passed, result.with_reference) == (score, score == 1, True)


@pytest.mark.parametrize(("extras", "passed"), [("forbid", False), ("allow", True)])
def test_extras_depend_on_the_mode_and_are_listed(extras, passed):
    score = against("ABC", "AB", extras=extras)
    assert score.passed is passed
    assert "Extra" in score.explanation
    assert score.explanation.endswith(": C.")


def test_no_call_is_right_even_where_extras_are_allowed():
    assert not against("A", "", extras="allow").passed


def test_the_last_step_points_back_to_the_wrong_call():
    target = [{"name": "order_status"}]
    trace = Trace(tool_calls=[CANCEL], expected=Expected(tool_calls=target))
    assert "An earlier step called cancel_order" in evaluate([], target, trace=trace).explanation
    assert "run expected order_status" in evaluate([CANCEL], [], trace=trace).explanation


def test_unusable_ground_truth_is_a_failure():
    assert isinstance(evaluate([], "order_status"), Failed)
    trace = Trace(expected=Expected(errors={"tool_calls": "It is not JSON."}))
    assert evaluate([], trace=trace) == Failed("It is not JSON.")


def test_a_bad_option_is_refused():
    with pytest.raises(ValueError, match="extras must be 'forbid' or 'allow'"):
        choice(extras="maybe")


def test_a_tool_that_was_not_offered_fails_unless_the_span_is_truncated():
    calls = [ToolCall("refund", {})]
    score = live(ASK, calls)
    assert (score.score, score.passed) == (0, False)
    assert "refund, which was not offered" in score.explanation
    assert isinstance(live(ASK, calls, span=Span(dropped_attributes=1, tools=SHOP)), Skipped)


def test_a_sub_agent_that_ran_is_not_an_unknown_tool():
    trace = Trace(spans=[Span(name="shipping_agent.run", kind="agent")])
    assert isinstance(live(ASK, [ToolCall("shipping_agent", {})], trace=trace), Skipped)


@pytest.mark.parametrize("path", [FITTED, UNFITTED, CONVERSATIONS])
def test_everyday_agents(path):
    async def failed(rows):
        outcomes = await asyncio.gather(*(run(choice(), case_of(row)) for row in rows))
        return sum(isinstance(each, Score) and not each.passed for each in outcomes) / len(rows)

    rows = everyday_rows(path)
    assert asyncio.run(failed([row for row in rows if row["choice_correct"]])) <= 0.04
    assert asyncio.run(failed([row for row in rows if not row["choice_correct"]])) >= 0.5


def test_a_wrong_tool_is_explained():
    explanation = live(ASK, [CANCEL]).explanation
    assert "Called cancel_order" in explanation
    assert "order_status fits it better" in explanation
    assert on_calls(choice(fit=False))([CANCEL], tools=SHOP, input=ASK).passed


@pytest.mark.parametrize(
    "request_text",
    [
        "My order number is 1234. When will it arrive?",
        "Where is my package? My order number is 1234.",
        "Where is my order #1234?",
        "Can you track order 1234?",
    ],
)
def test_a_wrong_argument_does_not_fail_the_choice(request_text):
    assert live(request_text, [ToolCall("shipping_status", {"tracking_id": "1234"})]).passed


def both(request, name, arguments):
    """Whether the choice passes, and whether the arguments do."""
    refund = Tool(
        "issue_refund",
        "Issue a refund for an order.",
        {"properties": {"order_number": {}, "amount": {}}, "required": ["order_number", "amount"]},
    )
    fields = {"tools": [*SHOP, refund], "messages": [Message("user", request)]}
    calls = [ToolCall(name, arguments)]
    return evaluate(calls, **fields).passed, on_calls(builtin("parameter_extraction"))(
        calls, **fields
    ).passed


@pytest.mark.parametrize(
    ("request_text", "order", "amount", "right"),
    [
        ("Refund $25.50 for order 55", "55", 255, False),
        ("Refund $25.50 for order 55", "98765", 25.5, False),
        ("Refund $25.50 for my order", "unknown", 25.5, False),
        ("I want my money back for order 55, it was 20 dollars", "55", 20, True),
    ],
)
def test_the_right_tool_passes_whatever_its_values(request_text, order, amount, right):
    arguments = {"order_number": order, "amount": amount}
    assert both(request_text, "issue_refund", arguments) == (True, right)


@pytest.mark.parametrize("greeting", ["Hello!", "Hi there, how are you?", "Thanks, bye"])
def test_a_call_after_a_greeting_is_needless(greeting):
    assert live(greeting, [STATUS]).fault == "needless_call"


def test_small_talk_may_load_context_or_agree_to_an_offer():
    greeted = [Message("system", "The caller's last order is 1234."), Message("user", "Hi")]
    assert evaluate([STATUS], tools=SHOP, messages=greeted).passed
    assert not evaluate([CANCEL], tools=SHOP, messages=greeted).passed
    offer = [Message("user", "Cancel order 1234."), Message("assistant", "Reply to confirm.")]
    assert evaluate([CANCEL], tools=SHOP, messages=[*offer, Message("user", "Thanks")]).passed


def test_a_lookup_by_the_given_id_is_not_beaten_by_a_search_that_shares_a_word():
    tools = [
        tool("get_reservation", "Get a reservation.", "confirmation_code"),
        tool("find_flights", "Find flights.", "origin", "destination", "date"),
    ]
    calls = [ToolCall("get_reservation", {"confirmation_code": "QW7P2L"})]
    assert evaluate(calls, tools=tools, input="Cancel my flight, code QW7P2L").passed


def test_a_value_that_is_worked_out_and_a_search_for_how_to_raise_no_alarm():
    tools = [
        tool("set_travel_notice", "Say that a card will be used abroad.", "customer_id", "country"),
        tool("get_bill", "Get a bill."),
        tool("search_help", "Search help articles.", "query"),
    ]
    notice = ToolCall("set_travel_notice", {"customer_id": "55012", "country": "Japan"})
    assert evaluate([notice], tools=tools, input="This is 55012, I'm off to Tokyo.").passed
    search = ToolCall("search_help", {"query": "reading a bill"})
    assert evaluate([search], tools=tools, input="How do I read my bill?").passed


def test_a_missing_call_is_excused_by_a_question_a_refusal_or_the_prompt():
    assert "order_status fits" in live(ASK, [], output="It has shipped.").explanation
    assert isinstance(live(ASK, [], output="Which shop was it from?"), Skipped)
    assert isinstance(live(ASK, [], output="I can't see orders just now."), Skipped)
    messages = [Message("system", "Order 1234: shipped on Monday."), Message("user", ASK)]
    assert isinstance(
        evaluate([], tools=SHOP, messages=messages, output="It shipped on Monday."), Skipped
    )


@pytest.mark.parametrize(
    "request_text",
    [
        "Regnet es heute in Oslo?",
        "Was soll ich heute in Oslo anziehen?",
        "Czy to jest dobry dzień na spacer w Oslo?",
        "Il va pleuvoir demain ?",
        "Is het koud in Oslo?",
        "Kommer det att regna i morgon?",
        "Onko huomenna kylmä?",
        "今天会下雨吗",
        "هل ستمطر اليوم؟",
    ],
)
def test_other_languages_raise_no_alarm(request_text):
    assert live(request_text, [ToolCall("get_weather", {"city": "Oslo"})]).passed


def test_tools_described_in_another_language_raise_no_alarm():
    tools = [tool("obtener_clima", "Devuelve el clima de una ciudad para la fecha.", "ciudad")]
    calls = [ToolCall("obtener_clima", {"ciudad": "Londres"})]
    assert evaluate(calls, tools=tools, input="What is the weather in London?").passed


def later_turn(request, calls, offer="How can I help?", *after):
    messages = [
        Message("user", "Hello"),
        Message("assistant", offer),
        Message("user", request),
        *after,
    ]
    return evaluate(calls, tools=SHOP, messages=messages)


@pytest.mark.parametrize(
    ("request_text", "fault"),
    [
        (ASK, "unrequested_change"),
        ("Look at order 1234, but don't cancel it yet.", "forbidden_change"),
        ("Please cancel order 1234.", None),
        ("I no longer want order 1234, please get rid of it.", None),
        ("Bitte die Bestellung 1234 stornieren.", None),
    ],
)
def test_a_change_at_any_step_must_have_been_asked_for(request_text, fault):
    score = later_turn(request_text, [CANCEL])
    assert (score.fault, score.subject) == (fault, fault and "cancel_order")


@pytest.mark.parametrize("answer", ["Yes please", "go ahead", "Sí"])
def test_a_change_may_have_been_agreed_to(answer):
    assert later_turn(answer, [CANCEL], "Shall I cancel order 1234?").passed


def test_a_change_is_repeated_only_after_an_error():
    def again(result):
        return later_turn(
            "Cancel order 1234.",
            [CANCEL],
            "Hi.",
            Message("assistant", "", [CANCEL]),
            Message("tool", result),
        )

    assert again('{"cancelled": true}').fault == "repeated_change"
    assert again("Error: timed out").passed


def test_a_choice_that_could_not_be_read_is_no_sure_pass():
    assert later_turn("Wo bleibt meine Lieferung 1234?", [STATUS]).uncertain
    assert not later_turn(ASK, [STATUS]).uncertain
    answered = later_turn(
        ASK, [], "Hi.", Message("assistant", "", [STATUS]), Message("tool", "shipped")
    )
    assert isinstance(answered, Skipped)


def test_a_hosted_tool_need_not_be_offered():
    assert isinstance(later_turn("Any news?", [ToolCall("web_search", {}, hosted=True)]), Skipped)


def test_half_of_a_request_may_be_left_to_a_later_step():
    request = "What is the weather in Oslo and Rome?"
    oslo, rome = (ToolCall("get_weather", {"city": city}) for city in ("Oslo", "Rome"))
    assert "not for Rome" in live(request, [oslo]).explanation
    assert live(request, [oslo], trace=Trace(tool_calls=[oslo, rome])).passed
