import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.case import Case
from spanscore.evaluators.groundedness import groundedness
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.runner import run
from spanscore.traces.model import Document, Message, Tool, ToolCall
from spanscore.traces.outcomes import Failed, Skipped

NO_MODELS = Models(ModelSettings(nli="./absent"))
ORDER = {"order_id": "A-1234", "status": "shipped", "eta": "2026-03-04", "carrier": "UPS"}
CART = {"items": [{"name": "Mug", "price": 12.5}, {"name": "Lamp", "price": 30}], "currency": "USD"}
STOCK = {"product": "Desk lamp", "in_stock": False, "free_shipping": True, "restock_date": None}
WEATHER = {"city": "Oslo", "temp_c": 21.6, "condition": "sunny", "chance_of_rain": 0.15}
ACCOUNT = {"plan": "Pro", "manager": "Maria Lopez", "balance_cents": 4999, "card": "visa_7815826"}
FLIGHT = {"flight": "HAT238", "origin": "DEN", "departs": "2026-03-04T15:30:00Z", "seats": 3}
POLICY = [
    Document("returns", "Items can be returned within 30 days of delivery."),
    Document("gifts", "Gift cards never expire."),
]


def score(models, answer, **fields):
    return asyncio.run(run(groundedness(models=models), Case(output=answer, **fields)))


def from_tool(result, answer, question="Can you check that for me?", name="look_up"):
    """The rules need no model."""
    return score(NO_MODELS, answer, input=question, tool_calls=[ToolCall(name, result=result)])


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (ORDER, "Your order has shipped and should arrive on March 4."),
        (ORDER, "Good news! Order A-1234 is on its way with UPS, due Wednesday, March 4th, 2026."),
        (ORDER, "It hasn't been delivered yet. Once it is delivered, you'll get an email."),
        (ORDER, "**Order Status**\n\n1. Carrier: UPS\n2. Estimated Delivery: 03/04/2026"),
        (ORDER, "It should be with you on the 4th."),
        (ORDER, "Ihre Bestellung wurde versandt und kommt am 4. März an."),
        (ORDER, "您的订单已发货，预计3月4日送达。"),
        (CART, "You have two items, which come to $42.50 in total."),
        (CART, "The lamp ($30) costs $17.50 more than the mug ($12.50)."),
        (STOCK, "Sorry, the desk lamp is out of stock, but it comes with free shipping."),
        (STOCK, "The lamp isn't in stock, and there is no restock date yet."),
        (WEATHER, "It's sunny in Oslo at about 22°C (71°F), with a 15% chance of rain."),
        (ACCOUNT, "Maria Lopez is your manager. You owe $49.99 on the Visa ending in 5826."),
        (FLIGHT, "Flight HAT238 leaves Denver at 3:30 PM, and 3 seats are left."),
        ({"temp_f": 27}, "It is 27°F (-3°C)."),
        ({"q1": 120, "q2": 150}, "Sales grew by 25%, to 270 in all."),
        ({"seconds": 214}, "It took 3 min 34 s."),
        ({"seconds": 388.4}, "It took about 6½ minutes."),
        ({"created": 1772625600}, "It was created on March 4, 2026."),
        ({"ticket": 88, "status": "open"}, "I've opened ticket #88, and it is in progress."),
        ([], "There are no matching orders."),
        ("in_transit", "Your parcel has shipped."),
        ('{"status": "shipped"}', "It has been dispatched."),
    ],
)
def test_a_faithful_account_of_a_result_passes(models, result, answer):
    outcome = score(models, answer, tool_calls=[ToolCall("look_up", result=result)])
    assert outcome.passed, outcome.explanation
    assert from_tool(result, answer).passed


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (WEATHER, "It's sunny. Pack sunscreen and a wide hat. That's ideal picnic weather!"),
        (WEATHER, "The sky is clear and bright."),
        (ORDER, "It has shipped. You can follow the parcel's progress on the courier's website."),
        ({"state": "settled"}, "No further action is required on your end."),
        ({"start": "10:00"}, "It starts at 10."),
        (ORDER, "It has left our warehouse. Our support team is always happy to answer."),
        ({"cabin": "economy"}, "You are in coach. There is also an upgrade to business class."),
        ({"sky": "clear"}, "Rain is unlikely, and it's hot with zero chance of showers."),
        ({"priority": "high"}, "It's urgent, and the queue is low."),
        ({"status": "failed", "code": "card_expired"}, "Your card has expired."),
        ({"autopay": False}, "Autopay is turned off."),
        ({"amount": 20, "status": "succeeded"}, "$20 has been returned to you."),
        ([{"amount": 54.2}, {"amount": 40}, {"amount": 10.99}], "You spent $105.19."),
        ("Build 412 failed: 3 tests failed in the payments module.", "Build 412 is red."),
        (
            '{"type": "checking", "balance": 18.5, "currency": "USD", "id": 7}',
            "It stands at $18.50.",
        ),
    ],
)
def test_advice_comment_and_free_wording_are_no_inventions(models, result, answer):
    outcome = score(models, answer, tool_calls=[ToolCall("look_up", result=result)])
    assert outcome.passed, outcome.explanation


@pytest.mark.parametrize(
    ("result", "answer", "named"),
    [
        (ORDER, "Your order has shipped and should arrive on March 9.", "2026-03-04"),
        (ORDER, "Your order has been delivered.", "status as 'shipped'"),
        (ORDER, "I'm sorry, but your order was cancelled.", "'cancelled'"),
        (ORDER, "Your order has not shipped yet.", "has not shipped"),
        (ORDER, "Your order is still being processed.", "status as 'shipped'"),
        (ORDER, "Order A-1243 has shipped.", "'A-1243'"),
        (ORDER, "It has shipped. The tracking number is 1Z999AA10123456784.", "1Z999"),
        (ORDER, "It has shipped. A coupon takes 15% off your next purchase.", "15%"),
        (ORDER, "Ihre Bestellung wurde versandt und kommt am 9. März an.", "9. März"),
        ({"total": 49.99}, "Your total is $48.99.", "49.99"),
        ({"rent": 1925, "deposit": 1550}, "Your deposit was $1,925.", "deposit: 1550"),
        (STOCK, "The desk lamp is in stock.", "in_stock as false"),
        (STOCK, "It doesn't include free shipping.", "free_shipping as true"),
        ({"parking": None}, "The hotel offers parking.", "null"),
        (WEATHER, "It's 28°C in Oslo.", "28°C"),
        ({"refund": "denied"}, "Your refund has been approved!", "'denied'"),
    ],
)
def test_a_departure_from_a_result_fails_and_is_named(result, answer, named):
    outcome = from_tool(result, answer, "Can you check that, and my deposit?")
    assert not outcome.passed and outcome.fault
    assert named in outcome.explanation


def test_asking_about_a_status_does_not_make_it_so():
    assert not from_tool(ORDER, "Yes, it was delivered.", question="Was it delivered?").passed


@pytest.mark.parametrize(
    "answer",
    [
        "Hello Sam! How can I help you today?",
        "I'm sorry, I can't help with that.",
        "I apologize for the inconvenience.",
        "I don't have any information about Mars deliveries.",
        "Could you give me your 8-digit order number?",
        "You're welcome! Have a great day, and feel free to reach out again.",
        "Let me connect you with a human agent.",
        "If in doubt, ask your pharmacist.",
        "The documents do not cover international postage.",
    ],
)
def test_courtesy_is_no_hallucination(models, answer):
    assert score(models, answer, documents=POLICY).passed


@pytest.mark.parametrize(
    "answer",
    [
        "Items can be returned within 30 days of delivery.",
        "Thanks for asking! You have thirty days from delivery to send it back [1].",
        "Gift cards have no expiry date. Is there anything else I can do?",
    ],
)
def test_a_paraphrase_of_documents_passes(models, answer):
    outcome = score(models, answer, documents=POLICY)
    assert outcome.passed, outcome.explanation


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ("Items can be returned within 60 days of delivery.", "30 days"),
        ("Items can be returned within 30 weeks.", "30 weeks"),
        ("Items cannot be returned within 30 days of delivery.", "can be returned"),
        ("Gift cards expire.", "never expire"),
        ("You have 30 days. A courier collects the parcel from your home for free.", "courier"),
    ],
)
def test_a_departure_from_documents_fails_and_is_named(models, answer, named):
    outcome = score(models, answer, documents=POLICY)
    assert not outcome.passed and named in outcome.explanation


def test_an_amount_must_belong_to_the_thing_it_is_given_for(models):
    plans = [Document(None, "The Starter plan costs $12. The Business plan costs $29.")]
    assert "$29" in score(models, "The Business plan costs $12.", documents=plans).explanation
    answer = "According to our pricing page, the Business plan costs $29."
    assert score(models, answer, documents=plans).passed


def test_documents_and_results_are_evidence_together(models):
    evidence = {"documents": POLICY, "tool_calls": [ToolCall("look_up", result=ORDER)]}
    answer = "Your order has shipped with UPS. You can return it within 30 days of delivery."
    assert score(models, answer, **evidence).passed
    assert not score(models, "Your order was delivered.", **evidence).passed


def test_what_cannot_be_checked_is_skipped():
    assert isinstance(score(NO_MODELS, "Paris."), Skipped)
    assert isinstance(score(NO_MODELS, "Paris.", documents=[Document("bare")]), Skipped)
    assert isinstance(score(NO_MODELS, "Paris.", tool_calls=[ToolCall("unfinished")]), Skipped)
    assert isinstance(from_tool(ORDER, " "), Skipped)
    cut = [ToolCall("look_up", result='{"total": 49.99, "ship', cut=True)]
    assert "cut short" in score(NO_MODELS, "Shipping is $5.50.", tool_calls=cut).reason
    assert score(NO_MODELS, "A courier collects bulky furniture.", documents=POLICY).retry


def test_an_image_in_a_result_is_no_evidence():
    result = {"status": "shipped", "photo": "data:image/png;base64," + "1234" * 500_000}
    assert from_tool(result, "It has shipped.").passed


def test_a_bad_option_is_refused():
    with pytest.raises(ValueError, match="threshold"):
        groundedness(models=NO_MODELS, threshold=-1)


WORDS = "is not shipped, but status true no 3 0 $4.50 March 4 : . Ünal UPS A-12 1e99 ; total \n"
PIECES = st.sampled_from(WORDS.split(" "))
TEXTS = st.lists(PIECES | st.text(max_size=5), max_size=12).map(" ".join)
RESULTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(RESULTS, TEXTS)
def test_no_result_or_answer_breaks_it(result, answer):
    assert not isinstance(from_tool(result, answer), Failed)


@pytest.mark.parametrize(
    ("closing", "passed"),
    [
        ("Do write again if anything is unclear.", True),
        ("Just get in touch with us whenever something seems amiss.", True),
        ("Write your loyalty password on the parcel's lid.", False),
    ],
)
def test_an_invitation_to_get_in_touch_is_no_claim(models, closing, passed):
    answer = f"Items can be returned within 30 days of delivery. {closing}"
    assert score(models, answer, documents=POLICY).passed is passed


def test_a_pass_is_sure_only_where_figures_were_compared():
    assert not from_tool(CART, "The lamp is $30.").uncertain
    assert from_tool(ORDER, "Ваш заказ отправлен.").uncertain
    assert from_tool(FLIGHT, "There are 2 seats left.").uncertain


def test_a_large_result_is_read_where_it_bears_on_the_answer():
    rows = [{"sku": f"S{n}", "note": "in the warehouse"} for n in range(20_000)]
    result = {"rows": rows, "invoice_total": 1549.99}
    assert from_tool(result, "The invoice total is $1,549.99.").passed
    assert not from_tool(result, "The invoice total is $1,594.99.").passed


def test_a_fact_that_was_not_looked_up_fails_unless_it_claims_an_action(models):
    def answered(question, answer):
        messages = [Message("system", "Be brief."), Message("user", question)]
        return score(models, answer, messages=messages, tools=[Tool("open_ticket")], tool_calls=[])

    assert answered("What is my balance?", "It is $1,204.55.").fault == "unsourced_fact"
    assert "action_claims" in answered("Open a ticket.", "I've opened ticket IT-77120.").reason
