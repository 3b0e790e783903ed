"""English for a shop's help desk, put together from sentence patterns and drawn particulars."""

import random
from typing import NamedTuple


def _options(text: str) -> list[str]:
    return [" ".join(option.split()) for option in text.split("|")]


_WORDS = {
    "thing": _options("""kettle | toaster | desk lamp | office chair | rain jacket | tent | blender
        | bicycle pump | bookshelf | coffee grinder | sleeping bag | printer | headset | mattress
        | vacuum cleaner | frying pan | backpack | keyboard | garden hose | ceiling fan | drill
        | sewing machine | pushchair | telescope | rice cooker | doorbell | wheelbarrow | heater
        | lawn mower | dish rack | projector | suitcase | hair dryer | thermostat | ladder"""),
    "brand": _options("""Alder | Brightwater | Corvid | Dunmore | Elmstead | Fenwick | Garnet
        | Halden | Inkwell | Juniper | Kestrel | Larch | Marlow | Northgate | Osprey | Pellam
        | Quarry | Rowan | Saltmarsh | Tern | Umber | Vantage | Wexford | Yarrow | Zephyr"""),
    "city": _options("""Leeds | Lyon | Porto | Denver | Osaka | Perth | Halifax | Turin | Ghent
        | Austin | Cork | Bergen | Gdansk | Seville | Durban | Tampere | Calgary | Graz | Dunedin
        | Bristol | Utrecht | Malmo | Basel | Tucson | Aarhus | Brno | Nantes | Adelaide"""),
    "part": _options("""lid | cable | handle | filter | hinge | battery | zip | wheel | switch
        | bracket | seal | strap | motor | display | charger | valve | frame | spring | nozzle"""),
    "flaw": _options("""cracked | loose | missing | scratched | bent | noisy | stiff | leaking
        | discoloured | worn through | rusty | jammed | too hot to touch | the wrong size"""),
    "month": _options("""January | February | March | April | May | June | July | August
        | September | October | November | December"""),
    "kin": _options("""sister | father | neighbour | colleague | daughter | landlord | uncle
        | flatmate | grandmother | partner | nephew | teacher | oldest friend"""),
    "room": _options("""kitchen | garage | studio | loft | workshop | spare room | hallway | shed
        | caravan | classroom | cellar | balcony | nursery | allotment | reception"""),
    "proof": _options("""the receipt | a clear photograph | the serial number | the packing slip
        | a short video | the confirmation email | a bank statement | the barcode label"""),
    "team": _options("""our support desk | the depot | a local dealer | the billing office
        | an approved workshop | the courier | the store manager | our online assistant"""),
    "mood": _options("""Hello. | Good morning. | Sorry to bother you. | Hi there. | Quick question.
        | I hope you can help. | This is my second message. | Good evening."""),
}
_BACKGROUND = _options("""I bought the {item} in {month} for my {kin} in {city}.
    | The {part} on my {item} has been {flaw} since {month}.
    | We use the {item} in the {room}, and my {kin} says that the {part} is {flaw}.
    | My {kin} needs the {item} for the {room} before {day} {month}.
    | I am moving to {city} on {day} {month} and taking the {item} with me.""")


class _Topic(NamedTuple):
    questions: list[str]
    # The sentence that answers the question: as a document has it, and as an agent says it.
    fact: str
    retold: str
    details: list[str]


_TOPICS = [
    _Topic(
        _options("How long do I have to return it? | Can I still send it back?"),
        "The {item} may be returned within {figure} days of delivery.",
        "You can return the {item} within {figure} days of delivery.",
        _options("""Returns from {city} are collected by {team} for a fee of ${price}.
        | Pack the {part} separately, and put {proof} inside the box.
        | A refund reaches the original card about {few} working days after inspection.
        | If the {part} is {flaw} on arrival, we pay for the postage ourselves.
        | Gifts bought in {month} can be exchanged for store credit by showing {proof}.
        | Goods that were used in a {room} lose {percent}% of their value when sent back."""),
    ),
    _Topic(
        _options("How long is the warranty? | Is it still covered by the guarantee?"),
        "The warranty on the {item} lasts {figure} months from the date of purchase.",
        "The {item} is under warranty for {figure} months from purchase.",
        _options("""A {part} that is {flaw} is repaired free of charge by {team}.
        | To make a claim, send {proof} to {team} and quote form {code}.
        | Damage from damp storage in a {room} is not covered.
        | Cover can be extended by {few} years for ${price} until the end of {month}.
        | Repairs are carried out in {city}, and usually take {few} weeks.
        | About {percent}% of claims concern the {part}, which we redesigned last {month}."""),
    ),
    _Topic(
        _options("What does express delivery cost? | How much is faster shipping?"),
        "Express delivery of the {item} costs ${figure} to any mainland address.",
        "Express delivery for the {item} is ${figure} to mainland addresses.",
        _options("""Parcels leave the {city} warehouse within {few} days of payment.
        | If nobody is at home, {team} holds the parcel and asks for {proof}.
        | Orders over ${price} travel free by the standard service.
        | During {month}, roughly {percent}% of deliveries arrive a day late.
        | The {part} ships in its own carton, marked {code}, and may come separately.
        | Drivers will carry heavy boxes as far as the {room} if you ask beforehand."""),
    ),
    _Topic(
        _options("How often should I clean it? | When does it need servicing?"),
        "Clean and service the {item} every {figure} days in normal use.",
        "The {item} should be cleaned and serviced every {figure} days.",
        _options("""Wipe the {part} with a damp cloth, and let it dry for {few} hours.
        | Stop using it if the {part} is {flaw}, and speak to {team}.
        | A replacement {part}, number {code}, sells for ${price}.
        | Keep it in a dry {room} from {month} onwards, away from direct sunlight.
        | Hard water, as in {city}, shortens the life of the {part} by {percent}%.
        | Solvents and wire brushes will leave the surface {flaw}."""),
    ),
    _Topic(
        _options("What discount do members get on it? | Is it cheaper with a membership?"),
        "Members save {figure}% on the {item} and its accessories.",
        "As a member you save {figure}% on the {item}.",
        _options("""Membership costs ${price} a year, and renews each {month}.
        | Enter the voucher {code} at the checkout, or show {proof} in our {city} shop.
        | You may share your card with one {kin} at the same address.
        | Points lapse after {few} years unless {team} agrees to restore them.
        | Clearance stock with a {flaw} {part} is reduced by a further {percent}%.
        | Businesses that furnish a {room} should ask {team} for a quotation."""),
    ),
]
_CLOSINGS = _options("""Let me know if there is anything else that I can do.
    | I hope that this helps. | Thank you for your patience.
    | Do write again if anything is unclear.""")


class Enquiry(NamedTuple):
    question: str
    documents: list[str]
    answer: str


class _Particulars(dict[str, object]):
    """Draws a value for each gap in a pattern that was not given one."""

    def __init__(self, rng: random.Random, **given: object) -> None:
        super().__init__(given)
        self._rng = rng

    def __missing__(self, gap: str) -> object:
        rng = self._rng
        if gap in _WORDS:
            return rng.choice(_WORDS[gap])
        if gap == "price":
            return f"{rng.randrange(3, 200)}.{rng.randrange(100):02}"
        if gap == "code":
            return f"{rng.choice('ABCDEFGHKMRT')}{rng.randrange(1000, 99999)}"
        return rng.randint(2, {"few": 9, "day": 28, "percent": 60, "figure": 90}[gap])


def say(rng: random.Random, pattern: str, **given: object) -> str:
    return pattern.format_map(_Particulars(rng, **given))


def enquiry(rng: random.Random, *, invents: bool) -> Enquiry:
    """A question, four documents of which the first answers it, and an answer drawn from that."""
    items = [say(rng, "{brand} {code} {thing}") for _ in range(3)]
    topic, *others = rng.sample(_TOPICS, 3)
    figures = rng.sample(range(5, 90), 5)
    pages = [(topic, items[0]), (others[0], items[0]), (topic, items[1]), (others[1], items[2])]
    documents = [
        [
            say(rng, pattern, item=item, figure=figure)
            for pattern in (about.fact, *rng.sample(about.details, rng.randint(4, 6)))
        ]
        for (about, item), figure in zip(pages, figures, strict=False)
    ]
    told = say(rng, topic.retold, item=items[0], figure=figures[4 if invents else 0])
    return Enquiry(
        say(
            rng, f"{{mood}} {rng.choice(_BACKGROUND)} {rng.choice(topic.questions)}", item=items[0]
        ),
        [" ".join(sentences) for sentences in documents],
        " ".join([told, *rng.sample(documents[0][1:], 2), rng.choice(_CLOSINGS)]),
    )
