"""The index of one text that an agent saw: a message, a tool's result or a document.

A run repeats its history at every step, so each text is indexed once, and only as far as asked.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from spanscore.evaluators.text.codes import find_codes, squashed, without_codes
from spanscore.evaluators.text.dates import Date
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.sentences import sentences
from spanscore.evaluators.text.stems import name_words, stems
from spanscore.evaluators.text.values import Value, find_values
from spanscore.evaluators.text.word_lists import word_list
from spanscore.evaluators.text.words import ascii_digits
from spanscore.traces.jsontext import decode
from spanscore.traces.tool_errors import unwrapped
from spanscore.util.text_cache import remembered

# Reading values costs about a second for 200,000 characters.
LONG_SOURCE = 20_000
_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,9})?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# In a CSV row, a comma between digits may part two cells.
_CELL_BREAK = re.compile(r"(?<=\d),(?=\d{4}|\d\d:|\d+[.,]\d)|_|(?<=\d)T(?=\d\d:)")


class Field(NamedTuple):
    """A value in JSON, with the keys that lead to it."""

    path: tuple[str, ...]
    value: Any

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def number(self) -> float | None:
        is_number = _NUMBER.fullmatch(str(self.value).lstrip("-"))
        return abs(float(self.value)) if is_number else None


class Source:
    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def data(self) -> Any:
        return unwrapped(decode(self.raw))

    @cached_property
    def fields(self) -> list[Field]:
        """Without a search's own ranks and scores."""
        found = fields_of(self.data) if isinstance(self.data, dict | list) else ()
        return [field for field in found if field.name not in word_list("search_fields")]

    @cached_property
    def text(self) -> str:
        """JSON becomes a line for each field."""
        if not isinstance(self.data, dict | list):
            return str(self.data)
        lines = ((" ".join(name_words(" ".join(path))), value) for path, value in self.fields)
        return "\n".join(f"{keys}: {value}" if keys else str(value) for keys, value in lines)

    @cached_property
    def lines(self) -> list[str]:
        return sentences(self.text)

    @cached_property
    def lowered(self) -> str:
        return self.raw.lower() if self.raw.isascii() else f"{self.raw} {self.text}".lower()

    @cached_property
    def squashed(self) -> str:
        return squashed(self.text) + " ".join({squashed(" ".join(f.path)) for f in self.fields})

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems(self.text)

    @cached_property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(find_codes(self.text)))

    @cached_property
    def values(self) -> list[Value]:
        return find_values(_CELL_BREAK.sub(" ", without_codes(self.text[:LONG_SOURCE])))

    @cached_property
    def quantities(self) -> list[Quantity]:
        return [value for value in self.values if isinstance(value, Quantity)]

    @cached_property
    def dates(self) -> list[Date]:
        return [value for value in self.values if isinstance(value, Date)]

    @cached_property
    def digits(self) -> frozenset[float]:
        """Every run of digits as a number, however long the text is."""
        text = ascii_digits(self.text)
        return frozenset(map(float, _NUMBER.findall(f"{text} {_THOUSANDS.sub('', text)}")))

    def about(self, claim: "Source") -> "Source":
        """A long source, cut to the lines that share most words and figures with the claim."""
        if len(self.text) <= LONG_SOURCE:
            return self
        wanted = [*claim.stems, *_NUMBER.findall(claim.text), *map(str.lower, claim.codes)][:200]
        lines = [(line, line.lower()) for line in self.lines]
        shared = [[word for word in wanted if word in lowered] for _, lowered in lines]
        rarity = {word: 1 / (1 + sum(word in found for found in shared)) for word in wanted}
        ranked = sorted(range(len(lines)), key=lambda at: -sum(map(rarity.__getitem__, shared[at])))
        kept, room = [], LONG_SOURCE
        for at in ranked:
            if (room := room - len(lines[at][0]) - 1) < 0:
                break
            kept.append(at)
        return Source("\n".join(lines[at][0] for at in sorted(kept)))


source = remembered(4_000_000)(Source)


def fields_of(data: Any, path: tuple[str, ...] = ()) -> Iterator[Field]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from fields_of(value, (*path, str(key)))
    elif isinstance(data, list) and data:
        for value in data:
            yield from fields_of(value, path)
    else:
        yield Field(path, data)


def tables_in(data: Any) -> Iterator[list[dict[str, Any]]]:
    """Each list of sibling records."""
    members = list(data.values()) if isinstance(data, dict) else data
    if isinstance(members, list):
        if len(members) > 1 and all(isinstance(member, dict) for member in members):
            yield members
        for member in members:
            yield from tables_in(member)
