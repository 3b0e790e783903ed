"""Scripted turns of two simulated agents: how each goes when it goes well, and how it can fail."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from spanscore.demo import shop

_BAD_RELEASE = "1.5.0"

FARE_RULES = {
    "baggage": "Economy fares include one cabin bag. A checked bag of up to 23 kg costs $35.",
    "changes": "You can change a flight up to 3 hours before departure for a fee of $60.",
    "pets": "Cats and small dogs may travel in the cabin in a carrier that fits under the seat.",
    "lounge": "The lounge is open to business class passengers from 5am to 11pm.",
}


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    # The texts that the tool's search found, by id.
    documents: dict[str, str] = field(default_factory=dict)
    # What the tool raised, which ends the run.
    error: str | None = None
    # Keywords of `spanscore.expect`.
    truth: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    good: Turn
    # Each holds the fields in which a faulty turn differs.
    faults: list[dict[str, Any]]
    # The release in which it mostly goes wrong, and how.
    broken_in: str | None = None
    breakage: dict[str, Any] = field(default_factory=dict)

    def turn(self, fault: dict[str, Any]) -> Turn:
        call = {"name": self.good.tool, "arguments": self.good.arguments}
        truth = {"tool_calls": [call] if self.good.tool else [], **self.good.truth}
        return replace(self.good, truth=truth, **fault)


@dataclass(frozen=True)
class Service:
    name: str
    # Of all conversations.
    share: float
    # Each with how many hours ago it began, oldest first.
    releases: dict[str, float]
    models: list[str]
    instructions: str
    tools: list[Callable[..., Any]]
    # In the order in which one conversation might have them.
    scenes: list[Scene]


def find_flights(origin: str, destination: str, passengers: int) -> None:
    """Find flights between two cities."""


def booking_details(booking_code: str) -> None:
    """Look up a booking: its flight, seat and departure time."""


def search_fare_rules(query: str) -> None:
    """Answer a question from the fare rules: baggage, changes, pets and the lounge."""


def _order(number: str) -> Scene:
    shipped = f"Order {number} has shipped."
    asked = {"order_number": number}
    return Scene(
        Turn(
            f"What is the status of my order {number}?",
            shipped,
            "order_status",
            asked,
            {"order": number, "status": "shipped"},
            truth={"answer": shipped},
        ),
        [
            {
                "tool": "shipping_status",
                "arguments": {"tracking_id": number},
                "result": {"error": "no such parcel"},
                "answer": "Sorry, I could not find that.",
            },
            {"answer": "", "error": "TimeoutError: the order service did not answer in 10 s"},
        ],
    )


def _parcel(code: str, day: str) -> Scene:
    arrives = f"Your parcel is in transit and arrives on {day}."
    return Scene(
        Turn(
            f"When will parcel {code} arrive?",
            arrives,
            "shipping_status",
            {"tracking_id": code},
            {"status": "in transit", "arrives": day},
            truth={"answer": arrives},
        ),
        [
            {"answer": "Your parcel was delivered yesterday at 4pm."},
            {
                "arguments": {"tracking_id": code[:-2] + code[:-3:-1]},
                "result": {"error": "no such parcel"},
                "answer": "Sorry, I could not find that.",
            },
        ],
    )


def _cancellation(number: str, request: str) -> Scene:
    return Scene(
        Turn(
            request.format(number),
            f"Order {number} is cancelled.",
            "cancel_order",
            {"order_number": number},
            {"order": number, "status": "cancelled"},
        ),
        [
            {"tool": "order_status", "result": {"order": number, "status": "processing"}},
            {"tool": None},
        ],
        _BAD_RELEASE,
        {"result": {"error": "503 from the payments service"}},
    )


def _search(
    tool: str, pages: dict[str, str], question: str, right: str, astray: str, invented: str
) -> Scene:
    found = {name: pages[name] for name in (right, astray)}
    truth = {"answer": pages[right], "documents": [right]}
    return Scene(
        Turn(question, pages[right], tool, {"query": question}, documents=found, truth=truth),
        [{"documents": {astray: pages[astray]}, "answer": pages[astray]}, {"answer": invented}],
    )


def _flights(origin: str, destination: str, price: int) -> Scene:
    asked = {"origin": origin, "destination": destination, "passengers": 2}
    return Scene(
        Turn(
            f"Find a flight from {origin} to {destination} for 2 people.",
            f"There is a flight at 09:40 for ${price}.",
            "find_flights",
            asked,
            [{"departs": "09:40", "price": f"${price}"}],
        ),
        [
            {"arguments": asked | {"passengers": 1}},
            {"answer": f"There is a flight at 09:40 for ${price - 50}."},
        ],
    )


def _booking(code: str, seat: str) -> Scene:
    return Scene(
        Turn(
            f"Which seat do I have on booking {code}?",
            f"Your seat is {seat}.",
            "booking_details",
            {"booking_code": code},
            {"seat": seat, "departs": "09:40"},
            truth={"answer": f"Your seat is {seat}."},
        ),
        [
            {"tool": None, "answer": "Your seat is 2A."},
            {"answer": "", "error": "ConnectionError: the booking system refused the connection"},
        ],
    )


COMPLAINT = Turn(
    "That's not true. You said it was cancelled, but my card was just charged.",
    "I'm sorry, you are right. Our support team can put this right for you.",
)
_THANKS = Turn("Thanks, that is all.", "You are welcome!")

SERVICES = [
    Service(
        "shop-chat",
        0.7,
        {"1.4.0": 12, "1.4.1": 9, _BAD_RELEASE: 4},
        ["gpt-4o-mini"],
        "You help a shop's customers. Use a tool for every fact, and be brief.",
        [shop.order_status, shop.shipping_status, shop.cancel_order, shop.search_policies],
        [
            _order("48213"),
            _cancellation("52688", "Please cancel order {}, I chose the wrong size."),
            _parcel("1Z999AA10123456784", "Friday"),
            _search(
                "search_policies",
                shop.POLICIES,
                "Can I send back shoes that I got last week?",
                "returns",
                "shipping",
                "You can return an item within 90 days of delivery for a full refund.",
            ),
            _order("70554"),
            _cancellation("31907", "I bought this twice by mistake. Can you cancel {}?"),
            _search(
                "search_policies",
                shop.POLICIES,
                "Is my broken speaker under warranty?",
                "warranty",
                "gift-cards",
                "Electronics have a five-year warranty, which also covers accidents.",
            ),
            Scene(_THANKS, [{"tool": "order_status", "arguments": {"order_number": "10000"}}]),
        ],
    ),
    Service(
        "travel-desk",
        0.3,
        {"2.7.3": 12},
        ["gpt-4o", "gpt-4o-mini"],
        "You are an airline's assistant. Never guess a price or a seat.",
        [find_flights, booking_details, search_fare_rules],
        [
            _flights("Lisbon", "Oslo", 240),
            _search(
                "search_fare_rules",
                FARE_RULES,
                "How much is a checked bag?",
                "baggage",
                "lounge",
                "A checked bag of up to 32 kg costs $20.",
            ),
            _booking("KX7Q2M", "14C"),
            _flights("Nairobi", "Mumbai", 515),
            _search(
                "search_fare_rules",
                FARE_RULES,
                "What does it cost to change my flight?",
                "changes",
                "pets",
                "You can change a flight for free until departure.",
            ),
        ],
    ),
]
