"""What the checks share."""

import textwrap

import regex

from spanscore.traces.outcomes import Score

_FENCE = regex.compile(r"\s*+(`{3,}+|~{3,}+) *+([^\s`]*+)[^`]*")
_INLINE_FENCE = regex.compile(r"(`++)([^`]++)\1")


def verdict(passed: bool, explanation: str, *, with_reference: bool = False) -> Score:
    return Score(float(passed), passed, explanation, with_reference=with_reference)


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if not 0 < value < float("inf"):
            raise ValueError(f"{name} must be a number above 0, not {value}")


def code_blocks(text: str, *languages: str) -> list[str]:
    """The Markdown blocks marked with one of the languages, else the unmarked ones, else the text.

    A language matches any mark that holds it: `sql` matches `postgresql`.
    """
    if inline := _INLINE_FENCE.fullmatch(text.strip()):
        mark, _, rest = inline[2].partition(" ")
        if "\n" not in inline[2]:
            return [(rest if mark in languages else inline[2]).strip()]
    blocks: list[tuple[str, list[str]]] = []
    opening = ""
    for line in text.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line)
        if fence and not opening:
            opening = fence[1]
            blocks.append((fence[2].lower(), []))
        elif fence and fence[1].startswith(opening) and not fence[2]:
            opening = ""
        elif opening:
            blocks[-1][1].append(line)
    marked = [lines for mark, lines in blocks if any(name in mark for name in languages)]
    chosen = marked or [lines for mark, lines in blocks if not mark]
    return [textwrap.dedent("\n".join(lines)) for lines in chosen] or [text]
