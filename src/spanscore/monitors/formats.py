"""Figures and senders' text, as alerts, `tail` and `report` show them."""

from spanscore.evaluators.explanations import shorten

# Persian and emoji are spelt with these.
_JOINERS = "\u200c\u200d"


def plain(text: str, limit: int = 80) -> str:
    """One short line, with nothing in it that a terminal would obey."""
    return "".join(
        c if c.isprintable() or c in _JOINERS else "\ufffd" for c in shorten(text, limit)
    )


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.9f}".rstrip("0").rstrip(".")


def dollars(cost: float) -> str:
    return f"${number(cost)}"


def duration(seconds: float) -> str:
    unit, size = next((u for u in (("h", 3600), ("min", 60)) if seconds >= 2 * u[1]), ("s", 1))
    return f"{number(seconds / size)} {unit}"
