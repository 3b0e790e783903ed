"""What an identifier identifies: an order, a shipment, a patient."""

from collections.abc import Iterable

from spanscore.evaluators.calls.glossary import THINGS
from spanscore.evaluators.values import word_set

# Words that say that a value is an identifier, but not of what.
MARKERS = word_set("id identifier number num no nr code ref reference key uuid guid")
# Words that fit a thing of any kind.
VAGUE = word_set(
    "the a an my your his her their our its this that new old current unique valid parent child "
    "source target destination from to entity resource object record external internal primary "
    "related result data value list row entry content response detail info hit"
)
_PEOPLE = "customer patient clinician employee student"
# A word may name several kinds; two words can name one thing if they share a kind.
_WORDS_BY_KINDS = {
    "order": "order purchase ord po",
    "shipment": "tracking shipment shipping parcel package waybill consignment delivery trk awb",
    "booking": "reservation booking pnr itinerary appointment",
    "invoice": "invoice bill inv",
    "order invoice payment": "receipt transaction txn",
    "order booking payment": "confirmation",
    "payment": "payment card charge",
    "ticket": "case issue incident complaint",
    "ticket booking": "ticket",
    "product": "product sku article isbn upc variant",
    "product order": "item",
    "customer": "customer client cust cus shopper buyer subscriber guest passenger",
    "customer account payment": "account acct",
    "patient": "patient mrn",
    "clinician": "doctor physician clinician",
    "employee": "employee staff emp",
    "student": "student",
    f"{_PEOPLE} account": "user member person profile owner author assignee recipient "
    "receiver sender manager requester creator payee payer",
    f"{_PEOPLE} phone": "contact",
    "prescription": "prescription rx",
    "flight": "flight",
    "policy": "policy",
    "claim": "claim",
    "subscription": "subscription",
    "phone": "phone mobile telephone cell",
    "postcode": "zip postal postcode zipcode",
    "device": "serial device imei",
    "room": "room",
    "seat": "seat",
    "course": "course",
    "coupon": "coupon promo voucher discount",
    "passport": "passport",
    "return": "rma",
}
KINDS = {
    word: word_set(kinds) for kinds, words in _WORDS_BY_KINDS.items() for word in words.split()
}

Kind = frozenset[str]


def kind_of(words: Iterable[str]) -> Kind:
    return frozenset(THINGS.get(w, w) for w in words if w not in MARKERS and w not in VAGUE)


def agree(label: Kind, kind: Kind, declared: Iterable[Kind]) -> bool:
    """Whether a value introduced as `label` may be passed as `kind`.

    `declared` holds the kinds that the offered tools take. Tools that take both an account id and
    a customer id tell the two apart, though a user elsewhere may mean one by the other.
    """
    if any(_abbreviates(a, b) or _abbreviates(b, a) for a in label for b in kind):
        return True
    mine, theirs = _known(label), _known(kind)
    if "account" in label | kind and label in declared:
        return False
    return bool(mine & theirs)


def conflict(label: Kind, kind: Kind, declared: Iterable[Kind]) -> bool:
    """For kinds that do not agree, whether they are known to differ, and not merely unfamiliar."""
    # A driver or an attendee is a user too, and a book or a film an item.
    broad = not label.isdisjoint(("user", "person", "member", "item", "product"))
    return are_familiar(label, kind) or (label in declared and not broad)


def are_familiar(*kinds: Kind) -> bool:
    return all(map(_known, kinds))


def _known(kind: Kind) -> frozenset[str]:
    return frozenset().union(*(KINDS.get(word, ()) for word in kind))


def _abbreviates(short: str, long: str) -> bool:
    return short == long or (len(short) >= 3 and long.startswith(short))
