"""The content words of requests and tool definitions, in a form that can be compared."""

import re

from spanscore.evaluators.values import word_set
from spanscore.util.text_cache import remembered

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_ENDINGS = re.compile(r"(?<=...)(?:ations?|ions?|ments?|ings?|ated|ates?|ers?|ed|ly|al|e)$")


_FUNCTION_WORDS = word_set(
    "the of and to is are were be been for with from that this these those what which who whom "
    "when where why how can could would should shall may might must does did have has had my "
    "your our their his her its you we they it she about at by into any some please not if but "
    "or there then than need want like just get find show tell give on all off up out using "
    "today make help hello thanks hi hey good morning evening bye"
)
# Words that other languages borrow, such as "cancel", tell little unless they open the request.
_COMMANDS = word_set(
    "list create write open play set turn send add cancel book check track refund search delete "
    "remove update reset calculate convert look change lock"
)
_OTHER_LANGUAGES = word_set(
    "el la los las del que por para con una uno es está mi mis cuál dónde cómo quiero le les des "
    "est une je vous mon ma pour avec où quel quelle du der das und ist ich ein eine mein meine "
    "nicht wie wo bitte für mit il di che sono mio della não meu minha onde uma qual het een ik "
    "mijn waar van yang dan saya ada apa ini untuk dengan tôi của cho và är jag och jest nie "
    "czy bir ve"
)
_EMPTY = _FUNCTION_WORDS | word_set(
    "a an i me am was do in on as so no yes up out us he him them will also all each both other "
    "such only very more most much many one two three first second next after before between "
    "over under using use used given based specific specified provide provided help know let "
    "look looking try hi hello hey thanks thank okay ok now here able s t d m ll re ve don "
    "function tool api retrieve retrieves fetch fetches returns gets finds check checks lookup "
    "information info details detail data optional default e g etc including various say see "
    "certain particular go going really sure something anything good nice great think "
    "thinking feel interested preferably especially currently right day planning able"
)


def split_words(text: str) -> list[str]:
    """Lower-case words, with snake_case and camelCase taken apart."""
    return [word.lower() for word in _WORD.findall(text.replace("IDs", "Ids"))]


@remembered(500_000)
def name_words(name: str) -> tuple[str, ...]:
    return tuple(singular(word) for word in split_words(name[:200]))


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    plural = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word


@remembered(1_000_000)
def stem(word: str) -> str:
    """Crude, but the same for `cancel`, `cancelled` and `cancellation`."""
    word = _ENDINGS.sub("", singular(word)).rstrip("iy") or word
    return (word[:-1] if len(word) > 3 and word[-1] == word[-2] else word)[:6]


def content_words(text: str) -> list[str]:
    return [word for word in split_words(text) if len(word) > 1 and word not in _EMPTY]


def terms(text: str) -> frozenset[str]:
    return frozenset(map(stem, content_words(text)))


def is_english(text: str, *, presumed: bool = False) -> bool:
    """`presumed` is the answer for a few bare keywords, which could be in any language."""
    found = _LETTERS.findall(text[:2000].lower())
    english = sum(map(_FUNCTION_WORDS.__contains__, found)) + len(_COMMANDS & set(found[:1]))
    if text.isascii() and _OTHER_LANGUAGES.isdisjoint(found):
        return english > 0 or presumed
    foreign = sum(
        word in _OTHER_LANGUAGES or (0 if word.isascii() else max(1, len(word) // 8))
        for word in found
    )
    return english > foreign or (presumed and not foreign)
