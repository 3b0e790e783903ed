"""The support agent's tools, and the runs that each tracer records."""

from dataclasses import dataclass

INSTRUCTIONS = "You are a support agent for an online shop. Use the tools to answer."
SHIPPING_INSTRUCTIONS = "You are the shipping specialist. Track parcels for customers."
SHIPPING_DESCRIPTION = "Answers questions about parcels."
SHIPPING_TASK = "Track parcel 1Z999AA10123456784."
SHIPPING_REPORT = "The parcel is in transit and due on Friday."
POLICIES = [
    "Items can be returned within 30 days of delivery for a full refund.",
    "Gift cards never expire and can be used online or in store.",
    "Our support team is available Monday to Friday, 9am to 5pm.",
]
UNREACHABLE_ORDER = "9999"


def order_status(order_number: str) -> str:
    """Look up the status of an order.

    Args:
        order_number: The number of the order.
    """
    if order_number == UNREACHABLE_ORDER:
        raise RuntimeError("The order database is unavailable")
    return f"Order {order_number}: {'processing' if order_number == '5678' else 'shipped'}"


def shipping_status(tracking_id: str) -> str:
    """Find out where a parcel is.

    Args:
        tracking_id: The carrier's tracking id.
    """
    return f"Parcel {tracking_id}: in transit, due Friday"


def search_policies(query: str, top_k: int) -> str:
    """Search the shop's policies.

    Args:
        query: What to search for.
        top_k: How many policies to return.
    """
    return "\n".join(POLICIES[:top_k])


TOOLS = [order_status, shipping_status, search_policies]
PARAMETERS = {
    "order_status": {"order_number": "string"},
    "shipping_status": {"tracking_id": "string"},
    "search_policies": {"query": "string", "top_k": "integer"},
}


def definition(tool, schema_key: str) -> dict:
    """Describe a tool for the SDKs that don't derive a schema from the function."""
    properties = {name: {"type": kind} for name, kind in PARAMETERS[tool.__name__].items()}
    return {
        "name": tool.__name__,
        "description": tool.__doc__.splitlines()[0],
        schema_key: {"type": "object", "properties": properties, "required": list(properties)},
    }


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict


Reply = str | list[Call]


@dataclass(frozen=True)
class Scenario:
    """One trace: a question, then the model's replies in order. The last is the answer."""

    name: str
    question: str
    replies: list[Reply]
    session: str
    failed_calls: tuple[str, ...] = ()


def check_order(number: str) -> Call:
    return Call("order_status", {"order_number": number})


TRACK_PARCEL = Call("shipping_status", {"tracking_id": "1Z999AA10123456784"})
POLICY = Scenario(
    "policy",
    "How long do I have to return an item?",
    [
        [Call("search_policies", {"query": "return window", "top_k": 3})],
        "You can return an item within 30 days of delivery.",
    ],
    session="conversation-2",
)
PARALLEL = Scenario(
    "same_tool_twice",
    "What is the status of orders #1234 and #5678?",
    [
        [check_order("1234"), check_order("5678")],
        "Order 1234 has shipped, and order 5678 is still processing.",
    ],
    session="conversation-3",
)
SCENARIOS = [
    Scenario(
        "one_call",
        "Can you check the status of my order #1234?",
        [[check_order("1234")], "Your order 1234 has shipped."],
        session="conversation-1",
    ),
    POLICY,
    PARALLEL,
    Scenario(
        "failed_call",
        "Where is my order #9999?",
        [[check_order(UNREACHABLE_ORDER)], "Sorry, I can't look up order 9999 right now."],
        session="conversation-4",
        failed_calls=("order_status",),
    ),
    Scenario(
        "chat_turn_1",
        "Has my order #4321 shipped?",
        [[check_order("4321")], "Yes, order 4321 has shipped."],
        session="conversation-5",
    ),
    Scenario(
        "chat_turn_2",
        "Thanks. Its tracking id is 1Z999AA10123456784, where is it now?",
        [[TRACK_PARCEL], "Your parcel is in transit and should arrive on Friday."],
        session="conversation-5",
    ),
]


def hand_off(*steps: Reply) -> Scenario:
    """Build the hand-off run, whose steps depend on how the framework delegates."""
    return Scenario(
        "hand_off",
        "Can someone from shipping tell me where parcel 1Z999AA10123456784 is?",
        [*steps, "Parcel 1Z999AA10123456784 is in transit and will arrive on Friday."],
        session="conversation-6",
    )
