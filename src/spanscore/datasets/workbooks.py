"""Excel workbooks. Each cell becomes the text that was typed into it."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from spanscore.datasets.fields import ColumnRoles, listed
from spanscore.datasets.grids import HEADER_WITHIN_ROWS, Cells, Row, filled, find_header, read_grid
from spanscore.datasets.records import RecordSource, Unusable, check_size
from spanscore.util.errors import InputError

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_LITERALS_IN_FORMAT = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|;.*')
_NEVER_CALCULATED = "a formula with no saved result. Open the file in a spreadsheet and save it"
_LAST_ROW = 2**20


def read_workbook(content: bytes, fields: ColumnRoles, sheet: str | None) -> RecordSource:
    try:
        # openpyxl warns of each feature that it would lose in saving.
        with warnings.catch_warnings(action="ignore"):
            workbook = _Workbook(content)
            name = workbook.named(sheet) if sheet else workbook.with_questions(fields)
            return read_grid(workbook.rows(name), fields, f"Sheet {name!r}")
    except InputError:
        raise
    except Exception as error:
        # A damaged file raises whatever the zip and XML readers happen to meet.
        raise InputError(f"it is not a readable xlsx workbook: {error}") from None


class _Workbook:
    def __init__(self, content: bytes) -> None:
        self._content, self._archive = content, ZipFile(io.BytesIO(content))
        parts = (part for part in self._archive.infolist() if "/media/" not in part.filename)
        check_size(size=sum(part.file_size for part in parts))
        self._values = self._sheets(data_only=True)

    def named(self, wanted: str) -> str:
        for name in self._values:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise InputError(f"there is no sheet {wanted!r}. Found {listed(list(self._values))}.")

    def with_questions(self, fields: ColumnRoles) -> str:
        tops = {
            name: list(islice(filled(self.rows(name)), HEADER_WITHIN_ROWS))
            for name, sheet in self._values.items()
            if sheet.sheet_state == "visible"
        }
        tables = {
            name: header.strength[1]
            for name, top in tops.items()
            if (header := find_header(top, fields)) and header.number < top[-1][0]
        }
        # A lone cell that says "Questions" is a heading in notes, if another sheet has a table.
        names = [name for name, is_wide in tables.items() if is_wide] or list(tables)
        if len(names) > 1:
            raise InputError(
                f"the sheets {listed(names)} each hold questions. Choose with --sheet."
            )
        return names[0] if names else max(tops, key=lambda name: len(tops[name]))

    def rows(self, name: str) -> Iterator[Row]:
        sheet = self._values[name]
        # A sheet that is read as a stream does not tell which of its cells are merged.
        xml = self._archive.read(self._paths[name])
        merged: dict[int, list[tuple[int, int]]] = {}
        for reference in _MERGED.findall(xml):
            left, top, _, bottom = (n or 0 for n in range_boundaries(reference.decode()))
            merged.setdefault(top, []).append((left - 1, bottom))
        formulas = self._formulas[name].iter_rows() if _FORMULA.search(xml) else None
        carried: dict[int, tuple[int, str | Unusable]] = {}
        for number, row in enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1):
            cells: Cells = list(map(_cell, row, next(formulas) if formulas else row))
            for column, bottom in merged.get(number, ()):
                carried[column] = bottom, cells[column] if column < len(cells) else ""
            for column, (bottom, value) in carried.items():
                if number <= bottom and any(cells):
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = value
            yield number, cells

    @cached_property
    def _formulas(self) -> dict[str, Any]:
        return self._sheets(data_only=False)

    def _sheets(self, *, data_only: bool) -> dict[str, Any]:
        reader: Any = ExcelReader(
            io.BytesIO(self._content), read_only=True, data_only=data_only, keep_links=False
        )
        reader.read()
        self._paths = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
        for sheet in reader.wb.worksheets:
            # Some programs state a wrong size, past which nothing would be read.
            sheet.reset_dimensions()
        return {sheet.title: sheet for sheet in reader.wb.worksheets}


def _cell(cell: Any, as_written: Any) -> str | Unusable:
    value = cell.value
    if value is None:
        is_unsaved = as_written.data_type == "f" and cell.data_type == "n"
        return Unusable(str(as_written.value), _NEVER_CALCULATED) if is_unsaved else ""
    if cell.data_type == "e":
        return Unusable(value, f"the error {value}. Mend the cell")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return str(value) if isinstance(value, date | time) else unescape(str(value)).strip()


def _number(value: float, number_format: str) -> str:
    """With the zeros and the percent sign that the cell shows, but never rounded to fit it."""
    pattern = _LITERALS_IN_FORMAT.sub("", number_format)
    # A spreadsheet keeps 15 digits: any more are noise from binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    percent = "%" if "%" in pattern else ""
    whole, _, fraction = f"{abs(number).scaleb(2 if percent else 0):f}".partition(".")
    if "E" not in pattern.upper():
        before, _, after = pattern.partition(".")
        whole, fraction = whole.zfill(before.count("0")), fraction.ljust(after.count("0"), "0")
    return f"{'-' * (number < 0)}{whole}{'.' * bool(fraction)}{fraction}{percent}"
