"""Where a text says no."""

from typing import NamedTuple

import regex

from spanscore.evaluators.text.word_lists import word_list
from spanscore.evaluators.text.words import fold

# These only look like negation.
_IDIOMS = (
    r"not (?:only|just)|or not|no (?:problem|worries|doubt|matter|wonder)|(?:do not|don['’]t) "
    r"(?:worry|hesitate|forget)|(?:no|not) (?:later|more|less|fewer|earlier|longer) than|no\. ?\d"
    r"|non seulement|nicht nur|no s[oó]lo|не только"
    r"|不仅|不但|不过|不错|不同|没问题|不超过|未来|未満|无论"
)
# What they deny follows them.
_BEFORE = (
    r"\b(?:not|no|never|neither|nor|none|cannot|non|unable|nunca|jamás|tampoco|ningún|ninguna|não"
    r"|nem|ne|pas|jamais|aucune?|keine?[mnrs]?|geen|nie|tidak|bukan|belum|không|chưa|не|нельзя"
    r"|никогда|ни|و?(?:لا|لم|لن|ليس|ليست)|غير|לא|δεν|안|못)\b"
    r"|(?<=\w)n['’]t\b|\bn['’](?=\w)|\bout of(?= stock)|\byet to\b|[不没沒未无無]|并非|ไม่(?:ใช่)?"
)
# They deny one thing, and leave the rest of the clause as it is.
_NARROW = r"\b(?:without|instead of|rather than|except|unlike|sans|ohne|без|بدون)\b"
# In these languages it may stand on either side.
_AROUND = (
    r"\b(?:nicht|niemals|niet|inte|ikke|нет|नहीं|नही|değil\w*|yok)\b"
    r"|ません|ない|なかった|않|아니|아닙|없"
)
_NEGATION = regex.compile(
    rf"{_IDIOMS}|(?P<narrow>{_NARROW})|(?P<around>{_AROUND})|(?P<before>{_BEFORE})",
    regex.IGNORECASE,
)

# "If it has not shipped" does not say that it has not.
_CONDITION = regex.compile(
    r"\b(?:if|as long as|provided|in case) (?:\w{1,20} ){0,3}\w{0,10}",
    regex.IGNORECASE | regex.REVERSE,
)

_OPENING = regex.compile(
    r"\W{0,8}(?:(?:the )?answer(?: is|:) \W{0,3}|(?:unfortunately|sorry|well),? )?"
    r"(?:i(?: a|['’])m afraid )?([\p{L}\p{M}]{1,12}?)(?:ครับ|ค่ะ| yet)?"
    r"[*_\"']{0,3}"
    r"(?:\s*$|\s?[,!;:，。、！،।—–\n]|\.(?! ?\d)| - |(?<=\p{Thai}) | (?=(?:it|you|we|i)\b))",
    regex.IGNORECASE,
)
# These are a yes only if no denial follows.
_COURTESY = regex.compile(r"(?:sure(?: thing)?|of course)(?:[,.!]|$| (?=(?:it|you|we)\b))", regex.I)
_DOES_NOT_KNOW = regex.compile(
    r"\b(?:i|we)(?: am|['’]m| do|)(?: not|n['’]t| unable to| cannot| can['’]t| could ?n[o'’]t) "
    r"(?:know|sure|certain|tell|say|answer|find|determine|have (?:\w+ ){0,3}information)"
    r"|\bno (?:idea|information)\b|\bno (?:lo )?sé|ne sais pas|weiß (?:es )?nicht"
    r"|не знаю|不知道|わかりません",
    regex.IGNORECASE,
)


class Negation(NamedTuple):
    start: int
    end: int
    # "before", "around" or "narrow": which of the patterns above found it.
    reach: str


def find_negations(text: str) -> list[Negation]:
    return [
        Negation(*match.span(), match.lastgroup)
        for match in _NEGATION.finditer(text)
        if match.lastgroup and not _CONDITION.match(text, 0, match.start())
    ]


def opening_yes_or_no(text: str) -> tuple[bool | None, int]:
    """The yes or no with which a text opens, and where the rest begins."""
    match = _OPENING.match(text)
    if match and fold(match[1]) in word_list("yes") | word_list("no"):
        return fold(match[1]) in word_list("yes"), match.end()
    if (match := _COURTESY.match(text)) and not find_negations(text[:300]):
        return True, match.end()
    return None, 0


def pleads_ignorance(text: str) -> bool:
    return _DOES_NOT_KNOW.search(text, 0, 300) is not None


def is_negated(text: str) -> bool:
    return bool(find_negations(text))
