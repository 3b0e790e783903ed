"""Retrieved documents, in whatever shape a retriever returned them."""

from typing import Any

from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import Document

_LIST_KEYS = ("documents", "docs", "results", "matches", "hits", "nodes", "output", "outputs")
_CONTENT_KEYS = (
    *("content", "page_content", "pageContent", "text", "document", "chunk", "body"),
    *("passage", "snippet", "excerpt"),
)
_ID_KEYS = ("id", "id_", "document_id", "doc_id", "_id", "node_id")
_NESTED_KEYS = ("kwargs", "node", "document", "payload", "_source", "metadata")


def read_documents(value: Any) -> list[Document] | None:
    """None where `value` is not a list of documents; an empty list is an empty result."""
    value = decode(value)
    if isinstance(value, dict):
        return read_documents(first(value, *_LIST_KEYS))
    return [_document(item) for item in value] if isinstance(value, list) else None


def _document(item: Any) -> Document:
    if isinstance(item, list) and len(item) == 2 and _score(item[1]) is not None:
        document = _document(item[0])
        document.score = _score(item[1])
        return document
    fields = decode(item)
    if not isinstance(fields, dict):
        return Document(content=None if item is None else as_text(item))
    places = [fields, *(fields[key] for key in _NESTED_KEYS if isinstance(fields.get(key), dict))]
    content = _find(places, _CONTENT_KEYS, str)
    identifier = _find(places, _ID_KEYS, str, int)
    if content is None and fields.keys() - {*_ID_KEYS, *_CONTENT_KEYS, "score", "metadata"}:
        # A record of the application's own: all of it is the content.
        content = as_text(item)
    score = _score(first(fields, "score", "_score", "relevance_score"))
    return Document(None if identifier is None else str(identifier), content, score)


def _find(places: list[dict[str, Any]], keys: tuple[str, ...], *types: type) -> Any:
    for place in places:
        for key in keys:
            if isinstance(value := place.get(key), types):
                return value
    return None


def _score(value: Any) -> float | None:
    if isinstance(value, int | float) and abs(value) < 1e300:
        return float(value)
    return None
