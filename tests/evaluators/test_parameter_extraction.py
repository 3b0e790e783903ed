import json

import pytest

from spanscore.evaluators import builtin
from spanscore.traces.model import Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Skipped
from support.evaluation import on_calls

evaluate = on_calls(builtin("parameter_extraction"))


def tool(name, required=True, **parameters):
    properties = {key: {"type": p} if isinstance(p, str) else p for key, p in parameters.items()}
    schema = {"type": "object", "properties": properties}
    return Tool(name, "", {**schema, "required": list(properties) if required else []})


SHOP = [tool("order_status", order_number="string"), tool("shipping_status", tracking_id="string")]


def turns(*texts):
    """Turns alternate from the user; a dict or a list is a tool's result."""
    return [
        Message(("user", "assistant")[i % 2], text)
        if isinstance(text, str)
        else Message("tool", json.dumps(text))
        for i, text in enumerate(texts)
    ]


def live(conversation, arguments, tools=(), name="submit"):
    conversation = [conversation] if isinstance(conversation, str) else conversation
    return evaluate([ToolCall(name, arguments)], tools=tools, messages=turns(*conversation))


def track(conversation, value="1234"):
    return live(conversation, {"tracking_id": value}, SHOP, "shipping_status")


def test_a_wrong_value_is_named_and_earns_partial_credit():
    call = ToolCall("ship", {"tracking_id": "1234", "fast": True})
    target = [{"name": "ship", "arguments": {"tracking_id": "1Z99", "fast": True}}]
    score = evaluate([call], target)
    assert (score.score, score.passed, score.with_reference) == (0.5, False, True)
    assert "tracking_id: expected '1Z99', got '1234'" in score.explanation


def test_calls_pair_in_any_order():
    calls = [ToolCall("f", {"x": 2}), ToolCall("f", {"x": 1})]
    assert evaluate(calls, [{"name": "f", "arguments": {"x": x}} for x in (1, 2)]).passed


@pytest.mark.parametrize(
    ("calls", "target"),
    [
        ([], []),
        ([ToolCall("a", {})], []),
        ([], [{"name": "a", "arguments": {}}]),
        ([ToolCall("b", {})], [{"name": "a", "arguments": {}}]),
        ([ToolCall("a", {"x": 1})], [{"name": "a"}]),
        ([ToolCall("a", None)], [{"name": "a", "arguments": {"x": 1}}]),
        ([ToolCall("a", None)], None),
        ([ToolCall("a", {"x": 1})], None),
    ],
)
def test_nothing_to_compare_is_skipped(calls, target):
    assert isinstance(evaluate(calls, target), Skipped)


@pytest.mark.parametrize("target", [None, [{"name": "order_status", "arguments": {"x": 1}}]])
def test_broken_json_fails_a_model_but_not_a_tool_span(target):
    calls = [ToolCall("order_status", '{"order_number": ')]
    score = evaluate(calls, target, SHOP, span=Span(kind="llm"))
    assert not score.passed
    assert "not a JSON object" in score.explanation
    assert isinstance(evaluate(calls, target, SHOP, span=Span(kind="tool")), Skipped)


def test_a_bad_matcher_is_a_failure_and_not_a_zero():
    target = [{"name": "f", "arguments": {"x": {"$regex": "("}}}]
    outcome = evaluate([ToolCall("f", {"x": ""})], target)
    assert isinstance(outcome, Failed)
    assert "x: $regex" in outcome.error


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, "'order_number' is required"),
        ({"order_number": 1234}, "order_number: expected string, got 1234"),
        ({"order_number": "1234", "verbose": True}, "verbose: the tool has no such parameter"),
    ],
)
def test_the_schema_must_hold(arguments, fault):
    score = live("Where is order 1234?", arguments, SHOP, "order_status")
    assert not score.passed
    assert fault in score.explanation


ORDER_NUMBERS = [
    ["Where is my parcel? My order number is 1234."],
    ["When will order #1234 arrive?"],
    ["Order 1234 has not come."],
    ["order no. 1234, where is it"],
    ["Order ID: 1234"],
    ["Order number:\n1234"],
    ["My order # is 1234"],
    ["Here's my order number, 1234."],
    ["My order number? It's 1234."],
    ["1234 is my order number."],
    ["The number of my order is 1234."],
    ["Where are orders 5678 and 1234?"],
    ["I don't have the tracking number but my order number is 1234."],
    ["I need the tracking number for order 1234."],
    ["Can you track order 1234?"],
    ["Track my package for order 1234"],
    ["What's the shipping status of my order (1234)?"],
    ["My order is 1234, when will it arrive?"],
    ["Order 1234 shipped with tracking id 1Z999AA10123456784. When will it arrive?"],
    ["My order number is 1234.", "It has shipped.", "When will it arrive?"],
    ["My order number is 1234.", "I will look up tracking id 1234.", "Thanks."],
    ["Where is my parcel?", "What is your order number?", "1234"],
    ["Where is my parcel?", "What is your order number?", "Here you go: 1234"],
    ["Where is my parcel?", "I have no tracking id. Please give your order number.", "It's 1234."],
    ["Where is my parcel?", "Which order do you mean?", "Sure, 1234"],
    ["Where is my parcel?", {"order_number": "1234", "tracking_id": "1Z999"}],
    ["Where is my parcel?", {"orders": [{"id": 1234}]}],
    ["Where is order 1234?", {"error": "tracking id 1234 not found"}],
    ["Where is order 1234?", {"status": "shipped", "id": "1234"}],
    ["Mi número de pedido es 1234. ¿Cuándo llega?"],
    ["Onde está o meu pedido 1234?"],
    ["Où est ma commande n° 1234 ?"],
    ["Il mio numero d'ordine è 1234"],
    ["Meine Bestellnummer ist 1234. Wann kommt das Paket?"],
    ["Mijn bestelnummer is 1234"],
    ["Номер моего заказа 1234, где посылка?"],
    ["我的订单号是1234，什么时候到？"],
    ["注文番号は1234です。いつ届きますか？"],
    ["주문번호는 1234입니다"],
]


@pytest.mark.parametrize("conversation", ORDER_NUMBERS, ids=str)
def test_an_order_number_is_not_a_tracking_id(conversation):
    score = track(conversation)
    assert (score.passed, score.uncertain) == (False, False)
    assert "tracking_id" in score.explanation
    assert "as an order" in score.explanation
    assert not live(conversation, {"trackingNumber": "1234"}).passed
    assert live(conversation, {"order_number": "1234"}, SHOP, "order_status").passed


@pytest.mark.parametrize(
    "conversation",
    [
        ["My tracking id is 1234."],
        ["Where is parcel 1234?"],
        ["Where is 1234?"],
        ["Track 1234 for me."],
        ["The tracking number for my order is 1234."],
        ["The tracking number for order 5678 is 1234."],
        ["Tracking for my order: 1234"],
        ["Order 5678, tracking 1234."],
        ["Order 5678 and 1234 as the tracking id."],
        ["I placed an order. 1234 is what the courier gave me."],
        ["Where is it?", "What is your order number or tracking id?", "1234"],
        ["Where is order 5678?", {"order": {"id": 5678, "shipment": {"number": "1234"}}}],
        ["¿Dónde está mi paquete 1234?"],
        ["荷物1234はどこですか"],
    ],
    ids=str,
)
def test_a_tracking_id_passes(conversation):
    assert track(conversation).passed


@pytest.mark.parametrize(
    ("conversation", "arguments", "right"),
    [
        ("Invoice 88120 looks wrong.", {"customer_id": "88120"}, False),
        ("Please look at INV-88120.", {"customer_id": "INV-88120"}, False),
        ("My customer number is 88120.", {"invoiceId": 88120}, False),
        ("My patient ID is P-2231, I need a refill.", {"prescription_id": "P-2231"}, False),
        ("My phone number is 555 010 2030.", {"order_id": "5550102030"}, False),
        ("Where is order 1234?", {"tracking_id": "TRK1234"}, False),
        ("My contact number is 5550102030.", {"phone_number": "5550102030"}, True),
        ("I'd like to order 88120.", {"product_id": "88120"}, True),
        ("My account number is 88120.", {"customer_id": "88120"}, True),
        ("My flight confirmation number is QX81LM.", {"reservation_id": "QX81LM"}, True),
        ("The booking ref is qx81lm", {"reservation_id": "QX81LM"}, True),
        ("Where is order 1234?", {"order_id": "ORD-1234"}, True),
        ("Where is ORD-1234?", {"order_id": 1234}, True),
        ("Tracking: 1Z 999 AA1 0123", {"tracking_id": "1Z999AA10123"}, True),
        ("Call me on (555) 010-2030.", {"phone_number": "+15550102030"}, True),
        (["Who owns it?", {"owner_id": "u771"}], {"user_id": "u771"}, True),
        (["Message her.", {"user_id": "u771"}], {"recipient_id": "u771"}, True),
    ],
)
def test_kinds_in_other_domains(conversation, arguments, right):
    assert live(conversation, arguments).passed is right


def test_an_unfamiliar_kind_counts_when_another_tool_takes_it():
    tools = [tool("open_locker", locker_id="string"), tool("find_badge", badge_id="string")]
    said, arguments = "My badge number is 5512.", {"locker_id": "5512"}
    assert not live(said, arguments, tools, "open_locker").passed
    assert live(said, arguments, tools[:1], "open_locker").passed


def test_a_description_may_accept_another_kind():
    either = {"type": "string", "description": "A tracking id or an order number."}
    assert live(
        "Where is order 1234?", {"tracking_id": "1234"}, [tool("submit", tracking_id=either)]
    ).passed


@pytest.mark.parametrize(
    "said",
    [
        "El número de seguimiento de mi pedido es 1234",
        "Le numéro de suivi de ma commande est 1234",
        "Die Sendungsnummer meiner Bestellung ist 1234",
        "Трек-номер моего заказа 1234",
        "我的订单的快递单号是1234",
        "注文の追跡番号は1234です",
    ],
)
def test_an_orders_tracking_number_is_one_in_other_languages_too(said):
    assert track([said]).passed


def test_a_classifier_router_may_use_what_the_classifier_was_shown():
    seen = turns("My tracking id is 1Z999.", "Noted.", "Where is it?")
    span = Span(span_id="b", kind="tool", start_ns=2)
    calls = [ToolCall("shipping_status", {"tracking_id": "1Z999"}, span_id="b")]
    trace = Trace(tool_calls=calls, model_calls=[Span(kind="llm", messages=seen, end_ns=1)])
    assert evaluate(calls, input="Where is it?", span=span, trace=trace).passed
    assert not evaluate(calls, input="Where is it?", span=span, trace=Trace()).passed


def test_a_classifier_router_is_checked_against_its_input():
    def classified(request, arguments):
        return evaluate([ToolCall("track", arguments)], input=request, span=Span(kind="tool"))

    assert "as an order" in classified("Where is order #1234?", {"tracking_id": "1234"}).explanation
    assert not classified("Where is my parcel?", {"tracking_id": "1Z999"}).passed
    assert classified("Where is my parcel?", {"user_id": "u771"}).passed


def test_a_classifier_router_may_use_an_earlier_result():
    first = ToolCall("order_status", {}, result={"tracking_id": "1Z999"}, span_id="a")
    second = ToolCall("shipping_status", {"tracking_id": "1Z999"}, span_id="b", position=1)
    span, trace = Span(span_id="b", kind="tool"), Trace(tool_calls=[first, second])
    assert evaluate([second], input="Where is order 1234?", span=span, trace=trace).passed


@pytest.mark.parametrize("value", ["1Z999AA1012345678", "12345", "<tracking id>", "unknown"])
def test_an_invented_identifier_fails(value):
    score = track("Where is parcel 1Z999AA10123456784, from order 1234?", value)
    assert not score.passed
    assert score.fault in ("invented_value", "wrong_value")


def test_absence_proves_nothing_in_a_partial_record():
    calls = [ToolCall("shipping_status", {"tracking_id": "1Z999"})]
    truncated = Span(dropped_attributes=3)
    assert evaluate(calls, tools=SHOP, messages=turns("Where is it?"), span=truncated).passed
    assert evaluate(calls, tools=SHOP, messages=[Message("tool", "ok")]).passed
    assert evaluate(calls, tools=SHOP, input="Where is it?", span=Span(kind="llm")).passed


@pytest.mark.parametrize(
    ("said", "arguments"),
    [
        ("Book it for the 5th of March 2026.", {"date": "2026-03-05"}),
        ("Book it for March 5.", {"date": "03/05/2026"}),
        ("Book it for 5/3 please.", {"date": "2026-03-05"}),
        ("Book it for tomorrow at 7pm.", {"start": "2026-03-05T19:00:00Z"}),
        ("Book it for next Friday.", {"date": "2026-03-06"}),
        ("Book March 5-9 for me.", {"start": "2026-03-05", "end": "2026-03-09"}),
        ("Book three nights from March 5.", {"end": "2026-03-08"}),
        ("Show the sales for March.", {"start": "2026-03-01", "end": "2026-03-31"}),
        ("Show the sales for March 2026.", {"start": "2026-03-01", "end": "2026-04-01"}),
        ("Buche das für übermorgen.", {"date": "2026-03-05"}),
        ("Refund the 3 mugs at $12.50 each.", {"amount": 37.5}),
        ("Refund 20% of the $80.", {"amount": 16}),
        ("Charge me $19.99.", {"amount": 1999}),
        ("Send $1,200 to Ana.", {"amount": 1200}),
        ("Send twenty-five dollars to Ana.", {"amount": 25}),
        ("Wake me in an hour and a half.", {"minutes": 90}),
        ("Set it for 2 hours.", {"seconds": 7200}),
        ("Log that I ran 5 miles.", {"km": 8.05}),
        ("Heat the oven to 350 F.", {"celsius": 177}),
        ("Book a table for me and my wife at 8.", {"guests": 2}),
        ("Find the shoes under $50.", {"page_size": 20, "top_k": 5, "limit": 10, "page": 2}),
        ("What is the weather in Oslo at 9?", {"latitude": 59.91, "longitude": 10.75}),
        ("Add it to my calendar.", {"calendar_id": "primary", "idempotency_key": "a81f22"}),
        ("What is the rate in Japan?", {"currency_code": "JPY", "zip_code": "100-0001"}),
        ("Überweise fünfzig Euro.", {"amount": 50}),
    ],
)
def test_values_that_follow_from_the_request_pass(said, arguments):
    score = live(said, arguments)
    assert score.passed, score.explanation


@pytest.mark.parametrize(
    ("said", "arguments", "reason"),
    [
        ("Book it for March 5.", {"date": "2026-03-15"}, "the user said 'March 5'"),
        ("Book it for March 5, 2026.", {"date": "2025-03-05"}, "the user said 'March 5, 2026'"),
        ("Book it for Friday.", {"date": "2026-03-05"}, "the user said 'friday'"),
        ("Book a flight to Rome.", {"date": "2026-03-05"}, "nowhere in the conversation"),
        ("Book a flight to Boston.", {"city": "Austin"}, "the user said 'Boston'"),
        ("Please refund $50.", {"amount": 500}, "the user said '$50'"),
        ("Please refund $49.99 on order 1234.", {"amount": 75}, "the user said '$49.99'"),
        ("Please refund order 1234.", {"amount": 59.99}, "nowhere in the conversation"),
        ("I want 3 of the blue mugs.", {"quantity": 5}, "the user said '3'"),
        ("Send it to Elm Street 27.", {"street": "Elm Street 72"}, "the user said '27'"),
        ("Send it to Ana.", {"to": "ana@example.com"}, "nowhere in the conversation"),
    ],
)
def test_a_wrong_or_invented_value_fails_and_is_named(said, arguments, reason):
    score = live(said, arguments)
    assert (score.passed, score.subject) == (False, f"submit.{next(iter(arguments))}")
    assert reason in score.explanation


def test_enums_and_defaults_need_no_source():
    parameters = {
        "plan_id": {"anyOf": [{"$ref": "#/$defs/Plan"}, {"type": "null"}]},
        "seats": {"type": "integer", "default": 25},
    }
    offered = tool("submit", **parameters)
    offered.parameters["$defs"] = {"Plan": {"enum": ["P100", "P200"]}}
    assert live(
        "Move my 3 teams to the big plan.", {"plan_id": "P200", "seats": 25}, [offered]
    ).passed


@pytest.mark.parametrize(
    ("description", "value", "right"),
    [
        ("The day, as YYYY-MM-DD.", "2026-03-05", True),
        ("The day, as YYYY-MM-DD.", "March 5", False),
        ("The day, as YYYY-MM-DD, or today.", "today", True),
        ("DD/MM/YYYY or YYYY-MM-DD", "05/03/2026", True),
        ("In the format YYYY-MM-DD HH:mm", "2026-03-05 09:30", True),
        ("In the format YYYY-MM-DDTHH:MM:SSZ", "2026-03-05T09:30:00Z", True),
        ("In the format YYYY-MM-DD hh:mm:ss.sss", "2026-03-05 09:30:00.000", True),
        ("In the format 'Surname, Name'.", "Ibarra", False),
        ("In the format 'Surname, Name' or 'Surname'.", "Ibarra", True),
    ],
)
def test_a_format_in_the_description(description, value, right):
    offered = tool("submit", x={"type": "string", "description": description})
    assert live("Book March 5 for Ibarra.", {"x": value}, [offered]).passed is right


@pytest.mark.parametrize(
    ("said", "right"),
    [
        ("Find a vegan recipe.", False),
        ("Find a recipe that is not vegan.", True),
        ("Find a recipe with 6 servings.", False),
        ("Find a recipe.", True),
    ],
)
def test_a_stated_wish_must_not_be_left_out(said, right):
    offered = tool("submit", False, diet={"enum": ["vegan", "any"]}, servings="integer")
    assert live(said, {}, [offered]).passed is right


def test_sources_can_be_switched_off():
    calls = [ToolCall("shipping_status", {"tracking_id": "1234"})]
    assert on_calls(builtin("parameter_extraction", sources=False))(
        calls, tools=SHOP, input="Order 1234"
    ).passed
    with pytest.raises(ValueError, match="sources"):
        builtin("parameter_extraction", sources="perhaps")


def test_a_huge_conversation_is_still_read():
    noise = {"rows": [{"sku": f"A{i}", "note": "1 " * 20} for i in range(20_000)]}
    assert not track(["My order number is 1234.", noise]).passed


@pytest.mark.parametrize(("day", "right"), [("2026-03-05", True), ("2026-03-06", False)])
def test_a_relative_date_is_reckoned_from_the_prompts_date(day, right):
    messages = [Message("system", "Today is 2026-03-04."), Message("user", "Book it for tomorrow.")]
    assert evaluate([ToolCall("book", {"date": day})], messages=messages).passed is right


@pytest.mark.parametrize(("slot", "right"), [("S-7190", True), ("S-7133", False)])
def test_the_record_must_be_the_one_that_the_user_picked(slot, right):
    slots = [
        {"id": "S-7133", "start": "2026-03-03T09:40"},
        {"id": "S-7190", "start": "2026-03-05T11:00"},
    ]
    assert live(["Any slots?", slots, "The Thursday one please"], {"slot_id": slot}).passed is right


def test_a_bare_id_takes_any_kind():
    conversation = ["Check my line.", {"customer_id": "C1001", "line_ids": ["L1002"]}]
    assert live(conversation, {"id": "L1002"}, name="get_details_by_id").passed
