"""English prose without a model: sentences, the words that carry meaning, and negation."""

import re

from spanscore.evaluators.models.texts import mostly_not_latin, windows
from spanscore.evaluators.values import word_set, words
from spanscore.util.text_cache import remembered

LONGEST_SENTENCE = 600


FUNCTION_WORDS = word_set(
    """a about above after again all also am an and any are as at be because been before being
    below between both but by can could d did do does doing down during each for from further get
    got had has have having he her here hers him his how however i if in into is it its itself just
    ll m may me might more most much must my no nor not now of off on once one only or other our
    ours out over own re s same shall she should so some such t than that the their theirs them then
    there these they this those through to too under until up us ve very was we well were what when
    where which while who whom whose why will with within would yes you your yours yourself cannot
    don doesn didn isn aren wasn weren won haven hasn hadn couldn wouldn shouldn"""
)
# The commonest words of other languages in the Latin script, less those that English has too.
_FOREIGN_WORDS = word_set(
    """der das und ist nicht ein eine wurde wird ihre ihr sie mit von fur auf sind den dem le les
    une est vous votre pour avec dans sont ete pas et du au el una es su para por con que del fue
    ha esta sido y de la en il di che sono stato tuo nao um uma seu foi em het een niet van uw zijn
    och att jest nie bir yang"""
)

_BREAK = re.compile(
    r"\n\s*|(?<=[。！？])|(?<=[.!?])"
    r"(?<!\b(?:am|im) \d\.)(?<!\b(?:am|im) \d\d\.)(?<!\b[A-Z]\.)"
    r"(?<!\b(?:Mr|Ms|Dr|St|vs|No)\.)(?<!\b(?:Mrs|Inc|e\.g|i\.e)\.)"
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.)(?:(?<![ap]\.m\.)|(?=\s[A-Z]))[\"”')]?\s+"
)
_CLAUSE_BREAK = re.compile(
    r"[;—]|, (?:and|so|as|which|with) |\b(?:but|however|although|though|while|whereas|because|"
    r"since|and (?=(?:its?|they|there|is|are|has|have|does|do|offers?|can|will)\b))"
    r"|, (?=(?:it|they|there|we|you|(?:\w+ ){1,3}is)\b)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?![,.!])|never|none|neither|nor|without|cannot|non|lacks?|lacking|"
    r"un(?:available|able)|ineligible|out of stock)\b|n['’]t\b",
    re.IGNORECASE,
)
_ENDING = re.compile(r"(?:ations?|ments?|fully|ful|ingly|ings?|ied|ies|ed|ly|es?|ys?|(?<!s)s)$")


def sentences(text: str) -> list[str]:
    """Lines and sentences. One that runs on and on is divided, so that work on each is bounded."""
    found = (sentence.strip() for sentence in _BREAK.split(text))
    return [part for each in found if each for part in windows(each, LONGEST_SENTENCE, 40)]


def clauses(sentence: str) -> list[str]:
    return [clause for clause in _CLAUSE_BREAK.split(sentence) if clause.strip()]


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


@remembered(1_000_000)
def stem(word: str) -> str:
    """Rough, and only for comparing: `shipped`, `shipping` and `ships` all give `ship`."""
    if not word.isalpha():
        return word
    root = _ENDING.sub("", word)
    root = root if len(root) >= 3 else word
    return (root[:-1] if len(root) > 3 and root[-1] == root[-2] else root)[:6]


def stems(text: str) -> set[str]:
    """Of the words that carry meaning."""
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}


def is_english(text: str) -> bool:
    found = words(text[:5000])
    foreign = sum(word in _FOREIGN_WORDS for word in found)
    english = sum(word in FUNCTION_WORDS for word in found)
    return not mostly_not_latin(text[:5000]) and not (foreign >= 2 and foreign > english)
