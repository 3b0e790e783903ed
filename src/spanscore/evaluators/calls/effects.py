"""What a tool does, guessed from its name and the first sentence of its description."""

from functools import lru_cache
from typing import NamedTuple

from spanscore.evaluators.calls.schema import properties_of
from spanscore.evaluators.text.sentences import sentences
from spanscore.evaluators.text.stems import name_words, stem
from spanscore.evaluators.text.word_lists import mentions, word_list
from spanscore.evaluators.text.words import words
from spanscore.traces.model import Tool


class Effect(NamedTuple):
    # Neither holds for a tool such as a shell, which may do either.
    reads: bool
    writes: bool
    destroys: bool
    hands_over: bool
    # The word of its name or description that says what it does.
    verb: str
    summary: str


def effect_of(tool: Tool) -> Effect:
    effect = _effect(tool.name, tool.description[:1000], tool.writes)
    # A tool that takes an action such as "status" or "sync" may do either.
    action = properties_of(tool.parameters).get("action")
    options = action.get("enum") if isinstance(action, dict) and tool.writes is None else None
    if isinstance(options, list) and {"status", *word_list("read_verbs")} & set(map(str, options)):
        return effect._replace(reads=False, writes=False, destroys=False)
    return effect


@lru_cache(maxsize=4096)
def _effect(name: str, description: str, declared: bool | None) -> Effect:
    # BFCL's and some frameworks' descriptions open with a text that all their tools share.
    description = description.rpartition("Tool description:")[2]
    summary = next(iter(sentences(description)), "")[:300]
    named = name_words(name)
    reading, writing = _stems("read_verbs"), _stems("write_verbs")
    hands_over = mentions("hand_over_words", " ".join(named))
    # In `opening_hours` and `pipeline_report`, no word is a verb.
    later = (word for word in named if word not in word_list("nouns_too"))
    said = (
        word
        for word in (*named[:1], *words(summary)[:2], *later)
        if not word.endswith("ing") or word == "ping"
    )
    verbs = (word for word in said if stem(word) in reading | writing)
    verb = next(verbs, named[0] if named else "")
    is_general = not word_list("general_tools").isdisjoint(named)
    # `order_status` is a look-up, although `order` can be a verb.
    is_noun = (
        bool(named)
        and named[-1] in word_list("read_nouns")
        and stem(named[0]) in _stems("nouns_too")
    )
    is_noun |= bool(named) and named[-1] in word_list("read_nouns") and stem(verb) not in writing
    is_noun |= named[:1] in (("run",), ("generate",), ("start",), ("request",)) and named[-1:] in (
        ("report",),
        ("query",),
        ("search",),
    )
    reads = stem(verb) in reading or is_noun
    writes = stem(verb) in writing and not (reads or is_general or hands_over)
    if declared is not None:
        reads, writes = not declared, declared
    destroys = writes and (
        stem(verb) in _stems("destroy_verbs") or mentions("for_good", description)
    )
    return Effect(reads, writes, destroys, hands_over, verb, summary)


@lru_cache
def _stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, word_list(name)))
