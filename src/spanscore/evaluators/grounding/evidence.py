"""What an answer may rest on: documents, tools' results, and what the conversation stated."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from spanscore.evaluators.explanations import as_text, show
from spanscore.evaluators.grounding.claims import Claim
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.prose import sentences, stem, stems
from spanscore.evaluators.values import Date, Quantity, find_values, words
from spanscore.traces.model import Document, Message, ToolCall
from spanscore.util.text_cache import remembered

# A tool's string of this many words is read as prose, and a shorter one as a field's value.
PROSE_WORDS = 8
# So much plain text from a tool is taken for a search result.
READING_CHARACTERS = 200
MOST_CHARACTERS = 300_000
MOST_FIELDS = 2000
_DOCUMENT_KEY = re.compile(
    r"|text|(?:page )?content|body|(?:snippet|passage|chunk|document|result)s?"
)
_DEEPEST = 20
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_QUESTION = re.compile(
    r"^(?:who|what|where|which|why|how|is|are|does|did|can)\b|[?？]$", re.IGNORECASE
)
_UNPADDED_MINUTE = re.compile(r"(?<![\d:])(\d{1,2}):(\d)(?![\d:])")


class TooLarge(Exception):
    pass


class Field(NamedTuple):
    """A leaf of a tool's result. Keys are in words: `inStock` is `in Stock`."""

    key: str
    value: Any
    parent: str = ""
    siblings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.key} = {show(self.value)}" if self.key else show(self.value)

    def in_words(self) -> str:
        return f"The {self.key or 'result'} is {str(self.value).replace('_', ' ')}."


class Passage(NamedTuple):
    text: str
    stems: frozenset[str]


class Evidence:
    def __init__(
        self,
        question: Any,
        messages: Sequence[Message],
        calls: Sequence[ToolCall],
        documents: Sequence[Document],
    ) -> None:
        self.fields: list[Field] = []
        # The length of each list in a result, by its key.
        self.counts: list[tuple[str, int]] = []
        # Documents, and results that are plain text.
        self.prose: list[str] = []
        self.succeeded = [call.name for call in calls if _succeeded(call)]
        self.errors = [without_media(call.error) for call in calls if call.error]
        results = [call.result for call in calls if call.result is not None]
        results += [_parsed(message.text) for message in messages if message.role == "tool"]
        distinct = {as_text(result): result for result in results}
        contents = [document.content or "" for document in documents]
        spoken = [message.text for message in messages if message.role != "tool"]
        size = sum(len(without_media(text)) for text in {*distinct, *contents, *spoken})
        if size > MOST_CHARACTERS:
            raise TooLarge(
                f"The evidence has {size:,} characters; at most {MOST_CHARACTERS:,} are checked."
            )
        for content in contents:
            self._add(_parsed(content), prose_words=0)
        from_documents = len(self.prose)
        for result in distinct.values():
            self._add(_parsed(result), PROSE_WORDS)
        told, found = self.prose[from_documents:], [f for f in self.fields if _is_document(f)]
        # Whether the whole answer should rest on the prose, as it should on a search's results.
        self.is_reading_matter = bool(from_documents or found) or (
            not self.fields and sum(map(len, told)) >= READING_CHARACTERS
        )
        self.prose += [field.value for field in found]
        self.fields = [field for field in self.fields if not _is_document(field)]
        # What the tools said in words about the matter in hand.
        self.reports = told + [each.value for each in self.fields if _is_prose(each.value, 3)]
        self.exists = bool(self.fields or self.counts or self.prose or self.errors)

        said = [] if question is None else [as_text(question)]
        # Replies since the user last spoke are the answer itself. Earlier ones had their own score.
        turn = max((at for at, each in enumerate(messages) if each.role == "user"), default=0)
        earlier = [each.text for each in messages[:turn] if each.role == "assistant"]
        said += [each.text for each in messages if each.role in ("user", "system")]
        self.stated = [without_media(text) for text in dict.fromkeys(said)]
        made = [*calls, *(call for message in messages for call in message.tool_calls)]
        asked = [_HUMP.sub(" ", f"{call.name} {as_text(call.arguments or '')}") for call in made]
        named = [document.id for document in documents if document.id and document.id[0].isalpha()]
        self._context = [without_media(text) for text in dict.fromkeys(earlier + asked + named)]

    @cached_property
    def texts(self) -> list[str]:
        """Everything, the tools' results and documents first."""
        fields = [f"{field.key}: {_written(field.value)}" for field in self.fields]
        keys = [field.parent for field in self.fields] + [key for key, _ in self.counts]
        found = [*fields, *keys, *self.prose, *self.errors, *self.stated, *self._context]
        return [text for text in dict.fromkeys(found) if text]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)

    @cached_property
    def stems(self) -> set[str]:
        return {stem(word) for word in {*words(self.text), *words(_HUMP.sub(" ", self.text))}}

    @cached_property
    def field_stems(self) -> set[str]:
        fields = (f"{field.parent} {field.key} {field.value}" for field in self.fields)
        return stems(" ".join([*fields, *self.errors, *(key for key, _ in self.counts)]))

    @cached_property
    def values(self) -> list[Date | Quantity]:
        return [value for text in self.texts for value in values_in(text)]

    @cached_property
    def passages(self) -> list[Passage]:
        """The sentences of documents and results."""
        texts = [field.value for field in self.fields if _is_prose(field.value, PROSE_WORDS)]
        return _passages([*self.prose, *texts, *self.errors])

    @cached_property
    def prose_stems(self) -> set[str]:
        return stems(" ".join(self.prose))

    @cached_property
    def passage_stems(self) -> set[str]:
        return {word for passage in self.passages for word in passage.stems}

    @cached_property
    def statements(self) -> list[Passage]:
        """What the user and the system prompt stated, as opposed to asked."""
        return [each for each in _passages(self.stated) if not _QUESTION.search(each.text)]

    @cached_property
    def accounts(self) -> list[Passage]:
        """All that is known, in sentences: what was stated, and the results with their fields."""
        fields = [field.in_words() for field in self.fields[:MOST_FIELDS]]
        fields += [f"There are no {key or 'results'}." for key, count in self.counts if not count]
        return [*self.statements, *self.passages, *_passages(fields)]

    def lacking(self, claim: Claim) -> frozenset[str]:
        """The claim's words that occur nowhere."""
        return wording_of(claim) - self.stems

    def _add(self, result: Any, prose_words: int) -> None:
        if prose_words and _is_error(result):
            self.errors.append(without_media(result))
        elif _is_prose(result, prose_words):
            self.prose += filter(str.strip, [without_media(result)])
        elif result is not None:
            self.fields += self._leaves(Field("", result), _DEEPEST)

    def _leaves(self, field: Field, depth: int) -> Iterator[Field]:
        value = _parsed(field.value)
        if isinstance(value, dict) and depth:
            keys = tuple(_HUMP.sub(" ", str(key)) for key in value)
            self.counts.append((field.key, len(value)))
            for key, inner in zip(keys, value.values(), strict=True):
                yield from self._leaves(Field(key, inner, field.key, keys), depth - 1)
        elif isinstance(value, list | tuple) and depth:
            self.counts.append((field.key, len(value)))
            for inner in value:
                yield from self._leaves(field._replace(value=inner), depth - 1)
        elif value is None or isinstance(value, int | float):
            yield field
        else:
            yield field._replace(value=without_media(as_text(value)))


def wording_of(claim: Claim) -> frozenset[str]:
    """Less its figures, which are checked by value however they are written."""
    return claim.stems - stems(" ".join(value.text for value in values_in(claim.text)))


# A system prompt and a conversation's history come again with each turn.
@remembered(200_000)
def values_in(text: str) -> Sequence[Date | Quantity]:
    return find_values(text)


def _is_document(field: Field) -> bool:
    return _is_prose(field.value, PROSE_WORDS) and bool(_DOCUMENT_KEY.fullmatch(field.key.lower()))


def _is_error(result: Any) -> bool:
    return isinstance(result, str) and result[:5].lower() == "error"


def _succeeded(call: ToolCall) -> bool:
    return call.result is not None and not call.error and not _is_error(call.result)


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _written(value: Any) -> str:
    if type(value) in (int, float):
        for scale in (1, 1000):
            if 10**9 * scale <= value < 3 * 10**9 * scale:
                return f"{value} ({datetime.fromtimestamp(value // scale, UTC).isoformat()})"
    return padded_times(str(value))


def padded_times(text: str) -> str:
    """Programs sometimes write nine o'clock as `9:0`."""
    return _UNPADDED_MINUTE.sub(r"\1:0\2", text)


def _is_prose(value: Any, least_words: int) -> bool:
    return isinstance(value, str) and len(value.split(maxsplit=least_words)) >= least_words


def _passages(texts: list[str]) -> list[Passage]:
    found = dict.fromkeys(sentence for text in texts for sentence in sentences(text))
    return [Passage(text, frozenset(stems(text))) for text in found]
