"""Finds a value in the conversation, and what it was called there."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from spanscore.evaluators.arguments.glossary import glossed
from spanscore.evaluators.arguments.id_kinds import (
    KINDS,
    MARKERS,
    VAGUE,
    Kind,
    are_familiar,
    kind_of,
    nouns,
    singular,
)
from spanscore.evaluators.text.codes import occurrences, squashed
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.stems import name_words
from spanscore.evaluators.text.words import word_set
from spanscore.evaluators.text.words import words as words_of
from spanscore.evaluators.turn import Turn

_MOST_MENTIONS = 20
_CLAUSE_END = re.compile(r"[.!?;](?<!no\.)(?<!nr\.)(?<!ref\.)\s|\n", re.I)
_TOKEN = re.compile(r"[\w-]*\d[\w-]*|[^\W\d_]+|,")
_LINKS = word_set(
    "is was are were s it its be should would as of under with actually say says said shows reads"
)
_BREAKS = word_set("and or but , not")
_PREPOSITIONS = word_set("for of on from in")
_AFTERWARDS = re.compile(r"\W{0,3}(?:(?:is|was|that's|as) (?:my|the|our)|\() ?([a-z ]{3,40})", re.I)
_REQUEST = re.compile(r"\?|\b(?:please|provide|share|send|give|need|enter)\b", re.I)
_WHICH = re.compile(r"\bwhich (\w+)", re.I)
_REFUSAL = re.compile(r"\b(?:error|not found|invalid|unknown|no such)\b", re.I)


class Mention(NamedTuple):
    role: str
    # Empty where nothing says what the value is.
    kind: Kind = frozenset()
    label: str = ""

    @property
    def definite(self) -> bool:
        """Unlike whatever word happened to come before the value."""
        return are_familiar(self.kind) or bool(self.kind and MARKERS & set(self.label.split()))


def find_mentions(value: str, turn: Turn) -> list[Mention]:
    """What the value was called, wherever it stands."""
    mentions: list[Mention] = []
    for request, question in zip(turn.requests, turn.replies, strict=True):
        mentions += _in_request(value, request, question.raw)
    for call in (*turn.earlier_calls, *turn.calls):
        mentions += _in_source(value, call.result, "tool", _returned_by(call.name))
    for role, sources in (
        ("tool", turn.documents),
        ("system", turn.prompts),
        ("assistant", turn.replies),
    ):
        mentions += (found for each in sources for found in _in_source(value, each, role))
    return mentions


def phrases(text: str) -> Iterator[tuple[str, ...]]:
    """Each naming of an identifier: `order number`, or `id of the order`."""
    words = [singular(word) for word in words_of(glossed(text))]
    for at, word in enumerate(words):
        if word not in MARKERS or word == "no" or "not" in words[max(at - 3, 0) : at]:
            continue
        if at and kind_of(words[at - 1 : at]):
            yield words[at - 1], word
        elif words[at + 1 : at + 2] in (["of"], ["for"]):
            yield from islice(((w, word) for w in words[at + 2 : at + 5] if w not in VAGUE), 1)


def _in_source(value: str, source: Source, role: str, label: tuple[str, ...] = ()) -> list[Mention]:
    if squashed(value) not in source.squashed:
        return []
    if isinstance(source.data, dict | list):
        return list(islice(_in_json(value, source.data, label, role), _MOST_MENTIONS))
    places = islice(occurrences(value, source.text), _MOST_MENTIONS)
    return [_in_prose(source.text, start, end, role) for start, end in places]


def _in_request(value: str, request: Source, question: str) -> list[Mention]:
    """A short answer takes its label from the question that it answers."""
    mentions = _in_source(value, request, "user")
    if not mentions or len(request.raw) >= 100 or any(m.definite for m in mentions):
        return mentions
    sentences = re.split(r"(?<=[.!?])\s", glossed(question[-500:]))
    asked = " ".join(sentence for sentence in sentences if _REQUEST.search(sentence))
    named = [*phrases(asked)] or [nouns(thing) for thing in _WHICH.findall(asked)]
    return [_mention("user", phrase) for phrase in named] or mentions


def _returned_by(tool: str) -> tuple[str, ...]:
    """What a bare `id` in a result stands for: get_order returns an order."""
    things = [word for word in nouns(tool)[1:] if word not in VAGUE]
    return (things[0], "id") if len(things) == 1 else ()


def _in_json(value: str, node: Any, label: tuple[str, ...], role: str) -> Iterator[Mention]:
    if isinstance(node, dict):
        for key, item in node.items():
            if key.lower() == value.lower():
                yield _mention(role, label)
            words = nouns(key)
            yield from _in_json(value, item, words if kind_of(words) else label, role)
    elif isinstance(node, list):
        for item in node:
            yield from _in_json(value, item, label, role)
    elif (text := str(node)).lower() == value.lower():
        yield _mention(role, label)
    elif len(text) > len(value):
        for start, end in occurrences(value, text):
            yield _in_prose(text, start, end, role) if " " in text else _mention(role, label)


def _in_prose(text: str, start: int, end: int, role: str) -> Mention:
    # A tool's complaint repeats the agent's mistake under the agent's own label.
    if role == "tool" and _REFUSAL.search(text, max(start - 80, 0), end + 80):
        return Mention("echo")
    if afterwards := _AFTERWARDS.match(text, end):
        for phrase in phrases(afterwards[1]):
            return _mention(role, phrase)
    # A label may stand alone on the line before, or be echoed as a question: "My id? It's 12".
    before = glossed(text[max(start - 120, 0) : start])
    before = re.sub(r"(?<=[:#])\s+$|\? (?=it\W?i?s $)", " ", before, flags=re.I)
    clause = _CLAUSE_END.split(before)[-1]
    # A prefix, as in ORD-1234, belongs to the value unless it names a kind.
    prefix = re.search(r"\b([A-Za-z]+)[-_]$", clause)
    if prefix and prefix[1].lower() not in KINDS:
        clause = clause[: prefix.start()]
    tokens = _TOKEN.findall(clause.replace(":", " is "))
    mention = _mention(role, _label_before(tokens, _shape(text[start:end])))
    own = re.match(r"[A-Za-z]+(?=[-_]?\d)", text[start:end])
    if own and own[0].lower() in KINDS and not mention.definite:
        return _mention(role, (own[0].lower(),))
    return mention


def _label_before(tokens: list[str], shape: str) -> tuple[str, ...]:
    # In "orders 1234 and 5678" the label reaches over values of the same shape.
    rest = list(tokens)
    while rest and (rest[-1] in ("and", "or", ",") or _shape(rest[-1]) == shape):
        if rest.pop() not in ("and", "or", ","):
            tokens = list(rest)
    words = [w for token in tokens for w in (name_words(token) if token.isalpha() else [token])]
    linked = False
    if words[-1:] == [","] and words[-2:-1] and words[-2] in MARKERS:
        words.pop()
    while words and (words[-1] in _LINKS or (linked and words[-1] == ",")):
        linked = True
        words.pop()
    words = [singular(word) for word in words]
    breaks = [at for at, word in enumerate(words) if word in _BREAKS]
    words = words[breaks[-1] + 1 :] if breaks else words
    # "The tracking number for my order is 99" is about the tracking number.
    for at in range(len(words) - 2 if linked else 0, 0, -1):
        if words[at] in _PREPOSITIONS and words[at - 1] in MARKERS:
            return next(phrases(" ".join(words[max(at - 2, 0) :])), ())
        if words[at] in _PREPOSITIONS and words[at - 1] in KINDS and words[-1] not in MARKERS:
            return (words[at - 1],)
    marked = len(words)
    while marked and words[marked - 1] in MARKERS:
        marked -= 1
    if not marked or not words[marked - 1].isalpha() or words[-1] in _PREPOSITIONS:
        return ()
    modifier = [word for word in words[max(marked - 2, 0) : marked - 1] if word in KINDS]
    return (*modifier, *words[marked - 1 :])


def _mention(role: str, words: tuple[str, ...]) -> Mention:
    return Mention(role, kind_of(words), " ".join(words))


def _shape(token: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]", "A", token)) if not token.isalpha() else ""
