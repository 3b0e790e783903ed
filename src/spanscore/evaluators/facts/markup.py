"""Digits and marks that belong to a text's layout, and state nothing."""

import regex

_BOLD_OR_CITATION = regex.compile(r"\*\*|\[\^?[0-9]{1,2}\^?\]")
_LIST_MARKER = regex.compile(r"^ {0,8}[0-9]{1,2}[.)] ", regex.MULTILINE)
# A superscript that plain text has flattened onto a word or a year: "Lyon1.", "in 19831."
_FOOTNOTE = regex.compile(
    r"(?=[1-9])(?:(?<=\b\p{L}\p{Ll}{3,30})[1-9]{1,3}(?=[.,]?(?:\s|$))"
    r"|(?<=(?:\bin|\p{Lu}\p{Ll}{2,8}(?: [0-9]{1,2},)?) (?:1[0-9]|20)[0-9]{2})"
    r"[1-9]{1,2}(?=[.,](?:\s|$)))"
)
_LIKE_A_FOOTNOTE = regex.compile(r"\p{L}{4}[0-9]|[0-9]{5}")


def without_markup(text: str) -> str:
    text = _BOLD_OR_CITATION.sub("", text)
    unnumbered, markers = _LIST_MARKER.subn("", text)
    return unnumbered if markers > 1 else text


def without_footnotes(answer: str, references: list[str]) -> str:
    """Where a reference holds a name like `user42` or a long number, such digits may be facts."""
    if any(map(_LIKE_A_FOOTNOTE.search, references)):
        return answer
    return _FOOTNOTE.sub("", answer)
