"""Langfuse's tables, which it exports as CSV with JSON in some cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spanscore.traces.jsontext import decode
from spanscore.util.errors import InputError
from spanscore.util.json_lines import MAX_DOCUMENT_CHARACTERS, JsonDocument

_TOP_CHARACTERS = 20_000
_HEADER = re.compile(
    r"""^(?=.*\b(?:timestamp|start[_ ]?time)\b)(?=.*\bid\b)
        [\w ."]*+(?P<separator>[,;\t|])[^{\n]*$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def read_table(first: str, rest: Iterable[str]) -> Iterator[JsonDocument | InputError] | None:
    """A document for each row, from blocks of whole lines. None if no header is near the top."""
    top = first[:_TOP_CHARACTERS].replace("\r\n", " \n").replace("\r", "\n")
    header = _HEADER.search(top)
    if header is None or "{" in top[: header.start()]:
        return None
    above = top.count("\n", 0, header.start())
    return _rows(chain([first[header.start() :]], rest), header["separator"], above)


def _rows(blocks: Iterable[str], separator: str, above: int) -> Iterator[JsonDocument | InputError]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARACTERS))
    lines = (line for block in blocks for line in io.StringIO(block, newline=""))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        names = [name.strip() for name in next(reader)]
        for cells in reader:
            # Some versions write every cell as JSON, with a text in quotes of its own.
            values = [decode(c) if c.startswith('"') else c or None for c in map(str.strip, cells)]
            if any(values):
                row = dict(zip(names, values, strict=False))
                yield JsonDocument(above + reader.line_num, row, 0)
    except csv.Error as error:
        yield InputError(f"line {above + reader.line_num} is not CSV: {error}")
