"""What an identifier identifies: an order, a shipment, a patient."""

from collections.abc import Iterable

from spanscore.evaluators.arguments.glossary import THINGS
from spanscore.evaluators.text.stems import name_words
from spanscore.evaluators.text.word_lists import word_groups, word_list

# Words that say that a value is an identifier, but not of what.
MARKERS = word_list("id_markers")
# Words that fit a thing of any kind.
VAGUE = word_list("vague_words")
KINDS = {
    word: frozenset(kinds.split())
    for kinds, words in word_groups("id_kinds").items()
    for word in words
}

Kind = frozenset[str]


def kind_of(words: Iterable[str]) -> Kind:
    return frozenset(w for w in map(singular, words) if w not in MARKERS and w not in VAGUE)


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


def singular(word: str) -> str:
    """In English. A stem would not do: "book 88120" does not name a booking."""
    word = THINGS.get(word, word)
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    plural = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word


def nouns(name: str) -> tuple[str, ...]:
    return tuple(map(singular, name_words(name)))
