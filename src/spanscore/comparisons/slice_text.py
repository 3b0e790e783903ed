"""A comparison of two slices in words, as the command and the page both show it."""

from spanscore.comparisons.slices import Figure, SliceComparison
from spanscore.storage.slices.sides import COST, LATENCY
from spanscore.util.plurals import counted


def summary(comparison: SliceComparison) -> str:
    """One sentence, which names first the tool or score that accounts for a change."""
    first = comparison.figures[0]
    if not first.has_changed:
        return f"No evidence of a change in any of {counted(comparison.tested, 'figure')}."
    return f"{sentence(first)} That is {first.verdict}."


def sentence(figure: Figure) -> str:
    was, now = (value_of(figure, value) for value in figure.values)
    return f"{figure.title} went from {was} to {now}."


def value_of(figure: Figure, value: float | None, sign: str = "") -> str:
    """With `sign` as "+", it is a change, and that of a rate is in points."""
    if value is None:
        return "-"
    if figure.is_rate:
        return f"{value * 100:{sign}.1f}{'' if sign else '%'}"
    rounded = f"{float(f'{value:.3g}'):{sign},.9f}".rstrip("0").rstrip(".")
    if figure.metric == COST:
        return f"{rounded[0]}${rounded[1:]}" if sign else f"${rounded}"
    return f"{rounded} ms" if figure.metric == LATENCY else rounded


def change_of(figure: Figure) -> str:
    """Such as "+40.0 points (+30.2 to +49.8)"."""
    was, now = figure.values
    if was is None or now is None or not figure.interval:
        return "-"
    change, low, high = (value_of(figure, each, "+") for each in (now - was, *figure.interval))
    return f"{change}{' points' * figure.is_rate} ({low} to {high})"


def left_open(figure: Figure) -> str:
    """A score's weak and missing verdicts on each side, such as "skipped 3 and 12"."""
    counts = {"uncertain": figure.uncertain, "skipped": figure.skipped, "failed": figure.failed}
    return ", ".join(f"{kind} {a:,} and {b:,}" for kind, (a, b) in counts.items() if a or b)
