"""JSON Lines as people save it: with comments, commas, or values that span several lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from spanscore.util.errors import InputError

MAX_DEPTH = 64
MAX_DOCUMENT_CHARACTERS = 2**30
_BETWEEN_DOCUMENTS = re.compile(r"(?:[\s,\ufeff\x1a\x1e]+|(?://|#).*)*+")
_NEXT_DOCUMENT = re.compile(r"\n(?=[{\[])|\Z")


class JsonDocument(NamedTuple):
    line: int
    value: Any
    characters: int


def read_documents(
    blocks: Iterable[str], decoder: json.JSONDecoder
) -> Iterator[JsonDocument | InputError]:
    """Each block is whole lines. After an error, reading goes on at the next unindented value."""
    remaining, text, line = iter(blocks), "", 1
    following = next(remaining, None)
    while following is not None:
        text, following, at = text + following, next(remaining, None), 0
        while (gap := _BETWEEN_DOCUMENTS.match(text, at)) and (start := gap.end()) < len(text):
            line, at = line + text.count("\n", at, start), start
            try:
                value, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                if following and getattr(error, "pos", 0) == len(text):
                    break
                resumed = _NEXT_DOCUMENT.search(text, start)
                end = resumed.end() if resumed else len(text)
                yield _explained(error, text, start, line)
            else:
                yield JsonDocument(line, value, end - start)
            line, at = line + text.count("\n", start, end), end
        if len(text := text[at:]) > MAX_DOCUMENT_CHARACTERS:
            yield InputError(f"line {line} begins a value of over 1 GiB. Write JSON Lines instead.")
            return


def _explained(error: Exception, text: str, start: int, line: int) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        at_line = line + text.count("\n", start, error.pos)
        begun = f", in the value that begins on line {line}" * (at_line != line)
        cause = error.msg.removesuffix(" at")
        return InputError(f"line {at_line} is not JSON: {cause} at column {error.colno}{begun}.")
    if isinstance(error, RecursionError):
        return InputError(f"line {line} is nested more than {MAX_DEPTH} deep.")
    if isinstance(error, InputError):
        return InputError(f"in the value that begins on line {line}, {error}")
    return InputError(f"line {line} holds a number of too many digits.")
