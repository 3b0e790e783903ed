"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spanscore.datasets.fields import ColumnRoles
from spanscore.datasets.grids import HEADER_WITHIN_ROWS, Row, filled, find_header, read_grid
from spanscore.datasets.records import MAX_BYTES, RecordSource, Unusable
from spanscore.util.errors import InputError
from spanscore.util.spreadsheets import unguarded

_KINDS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
# A noncharacter, which splits no text: in a single column, a comma is part of the question.
_NO_SEPARATOR = "\uffff"
_TOP_CHARACTERS = 200_000
# How programs that write for Excel keep the zeros of 007.
_AS_FORMULA = re.compile(r'="([^"]*)"')
# A formula's error, as Excel, Google Sheets or LibreOffice save it, in any language.
_ERROR = re.compile(r"#(?:N/[ADB]|NV|DIV/0!|[¡¿]?[A-ZÀ-Þ]{3,12}(?:/0)?[!?])|Err:5\d\d")


class _BadQuotes(InputError):
    pass


def read_delimited(text: str, fields: ColumnRoles) -> RecordSource:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    separator = _separator(text[:_TOP_CHARACTERS], fields)

    def read(text: str, *, quoted: bool = True) -> RecordSource:
        rows = _rows(text, separator, quoted=quoted, strict=True)
        return read_grid(rows, fields, _KINDS.get(separator, "One column"), separator=separator)

    with suppress(_BadQuotes):
        return read(text)
    if separator in ("\t", _NO_SEPARATOR):
        # Such files are often written with no quoting at all.
        return read(text, quoted=False)
    return read(re.sub(rf'" +(?=[{separator}\r\n]|\Z)', '"', text))


def _separator(text: str, fields: ColumnRoles) -> str:
    tops = {
        separator: list(islice(filled(_rows(text, separator)), HEADER_WITHIN_ROWS))
        for separator in _KINDS
    }
    headers = {s: header for s, top in tops.items() if (header := find_header(top, fields))}
    if not headers:
        return max(tops, key=lambda separator: sum(len(cells) for _, cells in tops[separator]))
    best = max(headers, key=lambda s: (headers[s].strength, len(headers[s].cells)))
    return best if len(headers[best].cells) > 1 else _NO_SEPARATOR


def _rows(text: str, separator: str, *, quoted: bool = True, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [_value(cell.strip()) for cell in cells]
    except csv.Error:
        raise _BadQuotes(
            f"row {number + 1} has a double quote that does not close at the end of its cell. "
            'Put quotes around the whole value, and double those inside it: "a ""b"" c".'
        ) from None


def _value(cell: str) -> str | Unusable:
    if _ERROR.fullmatch(cell):
        return Unusable(cell, f"the error {cell}. Mend the cell")
    formula = _AS_FORMULA.fullmatch(cell)
    return formula[1] if formula else unguarded(cell)
