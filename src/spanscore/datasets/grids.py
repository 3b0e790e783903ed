"""Finds the table in rows of cells, below any title or notes."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from spanscore.datasets.fields import ColumnRoles
from spanscore.datasets.records import RecordSource, Unusable
from spanscore.util.errors import InputError

HEADER_WITHIN_ROWS = 30
_TOTAL = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
_FIGURE = re.compile(r"[\W\d]+")

Cells = list[str | Unusable]
# With its number, as a spreadsheet shows it.
Row = tuple[int, Cells]


class Header(NamedTuple):
    # How many fields it names, and whether it has several cells, as a title has not.
    strength: tuple[int, bool]
    number: int
    cells: Cells


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(row[1]))


def find_header(top: Iterable[Row], fields: ColumnRoles) -> Header | None:
    best, widths = None, {}
    for number, cells in top:
        named = fields.among(cells)
        width = widths[number] = _width(cells)
        # Inside a table, a lone word such as "query" is a value.
        is_value = len(named) == 1 and widths.get(number - 1, 0) >= width > 1
        if "question" not in named or (is_value and not fields.is_chosen("question")):
            continue
        header = Header((len(named), width > 1), number, cells)
        if not best or _takes_over(header, best, fields):
            best = header
    return best


def _takes_over(lower: Header, upper: Header, fields: ColumnRoles) -> bool:
    """A row of values may look like names too: a category "task" beside the answer "A"."""
    is_weaker = fields.plainly_asks(upper.cells) and not fields.plainly_asks(lower.cells)
    if upper.strength[1] and is_weaker:
        return False
    # Of two rows of names, the upper one names groups of columns, and so has no question below it.
    pairs = zip(upper.cells, lower.cells, strict=False)
    below = [cell for name, cell in pairs if cell and fields.among([name]) == {"question"}]
    is_grouped = lower.number == upper.number + 1 and lower.strength[0] > 1
    is_named = all(fields.among([cell]) or " " not in str(cell) for cell in below)
    return lower.strength > upper.strength or (is_grouped and is_named)


def read_grid(
    rows: Iterable[Row], fields: ColumnRoles, kind: str, *, separator: str = ""
) -> RecordSource:
    """With a `separator`, a cell beyond the named columns is a sign of missing quotes."""
    rest = filled(rows)
    top = list(islice(rest, HEADER_WITHIN_ROWS))
    if not top:
        raise InputError("it is empty.")
    header = find_header(top, fields)
    if header is None:
        raise fields.missing(max((cells for _, cells in top), key=_width))
    names = _names(header.cells)
    source = RecordSource(f"{kind}, with names in row {header.number}", names, is_all_text=True)
    for number, cells in chain(top, rest):
        # Files that were joined repeat their header.
        if number <= header.number or (cells == header.cells and header.strength[1]):
            continue
        if any(cells[len(names) :]):
            if separator:
                raise InputError(
                    f"row {number} has more cells than the {len(names)} that row {header.number} "
                    f"names. Put double quotes around a value that holds {separator!r}."
                )
            names += (f"column {n + 1}" for n in range(len(names), len(cells)))
        source.add(f"row {number}", dict(zip(names, cells, strict=False)))
    if source.records and _is_totals(source.records[-1].values.values()):
        source.description += f" and totals in {source.records.pop().place}"
    return source


def _width(cells: Cells) -> int:
    return sum(map(bool, cells))


def _is_totals(cells: Iterable[str | Unusable]) -> bool:
    first, *others = (cell for cell in cells if cell)
    are_figures = all(isinstance(cell, Unusable) or _FIGURE.fullmatch(cell) for cell in others)
    return bool(others and are_figures and _TOTAL.fullmatch(str(first)))


def _names(cells: Cells) -> list[str]:
    width = max(position for position, cell in enumerate(cells, 1) if cell)
    names: dict[str, None] = {}
    for position, cell in enumerate(cells[:width], 1):
        name = (cell if isinstance(cell, str) else cell.shown) or f"column {position}"
        # A repeated name keeps its spelling, so that two answer columns are seen to be two.
        while name in names:
            name += "_"
        names[name] = None
    return list(names)
