"""Keeps a CSV cell from being run as a formula, in a way that reading can undo."""

import re

# Apostrophes in front count too, so that text which looks guarded already comes back whole.
FORMULA = r"'*(\s*[=+\-@]|[\t\r])"
NUMBER = r"[+-]?[0-9]+(\.[0-9]+)?"
_is_formula, _is_number = re.compile(FORMULA).match, re.compile(NUMBER).fullmatch


def guarded(text: str) -> str:
    return f"'{text}" if _is_formula(text) and not _is_number(text) else text


def guarded_whole(text: str) -> str:
    """Also keeps the space around the text, which reading a dataset would drop."""
    return f"'{text}'" if _is_padded(text) else guarded(text)


def unguarded(cell: str) -> str:
    if not cell.startswith("'"):
        return cell
    return next((text for text in (cell[1:], cell[1:-1]) if guarded_whole(text) == cell), cell)


def _is_padded(text: str) -> bool:
    inner = text.strip("'")
    return inner != inner.strip()
