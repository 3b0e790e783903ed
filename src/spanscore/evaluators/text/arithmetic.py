"""Whether a figure follows from others in a step or two of everyday arithmetic.

Unrestricted arithmetic explains any figure, so operands must have fitting units.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.units import UNITS
from spanscore.evaluators.text.values import DURATION, MONEY, kind_of

# Among more figures than this, arithmetic proves nothing either way.
MOST_OPERANDS = 150
_MOST_SUMMED = 12
_MULTIPLES = np.array([2, 3, 4, 7, 12, 24, 30, 52, 365])[:, None]
_SCALES = np.array([60, 3600, 1000, 1024, 1024**2, 1024**3, 1e6, 1e9])[:, None]
# As sizes of their dimension's base unit, for a result's bare number whose unit only its key says.
_CONVERTED = ("length", "mass", "volume", "temperature", "speed", "area")


def follows(
    figure: Quantity,
    known: Sequence[Quantity],
    shown: Sequence[Quantity],
    columns: Iterable[Sequence[float]] = (),
) -> bool:
    """`shown` are the figures that the text or its request names. `columns` may be added up."""
    if len(known) > MOST_OPERANDS:
        return True
    target, tolerance = abs(float(figure.value)), float(figure.precision) * 0.51
    columns = [*columns, _sizes(q for q in shown if kind_of(q) in (None, kind_of(figure)))]
    with np.errstate(all="ignore"):
        steps = _shares if figure.unit == "%" else _amounts
        made = [*steps(figure, [*known, *shown], shown), *_totals(columns, figure.unit == "%")]
    return any((abs(abs(each) - target) <= tolerance + 1e-9).any() for each in made)


def _shares(_: Quantity, known: Sequence[Quantity], __: object) -> Iterator[np.ndarray]:
    numbers = _array(known)
    a, b = numbers[:, None], numbers[None, :]
    yield from (a / b * 100, (a - b) / b * 100, a / (a + b) * 100, 100 - numbers, numbers * 100)
    percents = np.append(_array(q for q in known if q.unit == "%"), numbers[numbers < 1] * 100)
    yield from (percents[:, None] + percents, percents[:, None] - percents)


def _amounts(
    figure: Quantity, known: Sequence[Quantity], shown: Sequence[Quantity]
) -> Iterator[np.ndarray]:
    kind = kind_of(figure)
    alike = np.array([_in_unit(q, figure) for q in known if not kind or kind_of(q) in (None, kind)])
    numbers, named = _array(known), _array(shown)[:, None]
    bare = _array(q for q in known if not q.unit)
    own = np.array([_in_unit(q, figure) for q in shown if not kind or kind_of(q) in (None, kind)])
    yield from (alike, bare / 100)
    if _is_round(figure):
        # So many steps give a round figure by chance that one of the operands must be in view.
        yield from (
            _sums(own, alike),
            own[:, None] - alike,
            named * own,
            own / named,
            named / named.T,
        )
        same = np.array([_in_unit(q, figure) for q in known if kind and q.unit == figure.unit])
        yield from (_sums(same, same), same[:, None] - same)
        if kind != DURATION:
            yield from (
                _sums(alike, alike),
                alike[:, None] - alike,
                named * alike,
                alike / named,
            )
    else:
        yield from (_sums(alike, alike), alike[:, None] - alike)
        yield from (named * numbers, numbers / named, named / numbers)
    if kind in (MONEY, None):
        yield from (own * _MULTIPLES, own / _MULTIPLES)
        percents = (
            _array(
                q for q in known if q.unit == "%" or (not q.unit and q.value < 30 and q.value % 1)
            )
            / 100
        )
        for rate in (percents[:, None], bare[bare < 1][:, None]):
            yield from (alike * rate, alike * (1 + rate), alike * (1 - rate), alike / (1 + rate))
    if kind in (DURATION, "data", "power"):
        large = bare[bare >= 60]
        yield from (large / _SCALES, large // 60, large % 60, alike // 1, alike % 1 * 60)
        yield from (alike % 60, bare[:, None] / bare, large[:, None] // bare)
    if kind in _CONVERTED and figure.unit:
        unit = UNITS[figure.unit]
        for other in (other for other in UNITS.values() if other.dimension == kind):
            yield (bare + float(other.offset)) * float(other.size / unit.size) - float(unit.offset)


def _is_round(figure: Quantity) -> bool:
    """With at most two significant digits, such as 45 or 1,000."""
    return len(figure.value.normalize().as_tuple().digits) <= 2


def _totals(columns: Iterable[Sequence[float]], as_shares: bool) -> Iterator[np.ndarray]:
    for column in filter(None, columns):
        sums = np.zeros(1)
        for number in column[:_MOST_SUMMED]:
            sums = np.concatenate([sums, sums + number])
        total = sum(column)
        yield np.append(sums, [total, total / len(column)])
        if as_shares:
            yield np.append(sums[:64], column) / total * 100


def _in_unit(quantity: Quantity, figure: Quantity) -> float:
    if not (quantity.unit and figure.unit) or kind_of(figure) == MONEY:
        return abs(float(quantity.value))
    return abs(float(quantity.value * UNITS[quantity.unit].size / UNITS[figure.unit].size))


def _sizes(quantities: Iterable[Quantity]) -> list[float]:
    return [abs(float(quantity.value)) for quantity in quantities]


def _array(quantities: Iterable[Quantity]) -> np.ndarray:
    return np.array(sorted(set(_sizes(quantities)) - {0}))


def _sums(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A figure is not added to itself: a list of two equal amounts is summed as a column."""
    return np.where(ones[:, None] == others, np.nan, ones[:, None] + others)
