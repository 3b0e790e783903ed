"""A result in the forms in which it can travel."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from spanscore.storage.export.trace_records import LogRecord, SpanRecord
from spanscore.storage.rows import WholeResult
from spanscore.traces.jsontext import dumps, indexed
from spanscore.traces.model import Attributes
from spanscore.traces.reported import EVALUATION_EVENT, GENAI_KEYS, OWN_PREFIX

_SCOPE = dumps({"name": "spanscore"})
_STANDARD = ("name", "score", "label", "explanation")
_BEYOND_THE_STANDARDS = ("status", "passed", "version", "role", "fault", "subject", "uncertain")
_WRITTEN_BACK = ("status", "score", "label", "explanation", "fault")
# `forwarded` holds digests of these, in this order.
_DIGESTED = (
    *("trace_id", "span_id", "name", "status", "score", "passed", "label", "explanation"),
    *("source", "author", "role", "version", "metrics"),
)


def digest(result: WholeResult) -> str:
    """The same for a result that was computed again and did not change."""
    values = [*fields_of(result, _DIGESTED).values()]
    values += filter(None, (result.fault, result.subject, result.uncertain))
    return hashlib.blake2b(orjson.dumps(values), digest_size=6).hexdigest()


def written_back(span: SpanRecord, results: Sequence[WholeResult]) -> Attributes:
    """The span's attributes as `spans` shows them."""
    attributes: Attributes = orjson.loads(span.attributes)
    latest = {f"{'annotation' if r.source == 'human' else 'eval'}.{r.name}.": r for r in results}
    for prefix, result in latest.items():
        fields = fields_of(result, _WRITTEN_BACK)
        if result.source != "human":
            attributes.pop(f"{prefix}fault", None)
            fields["uncertain"] = result.uncertain
        attributes |= _prefixed(prefix, fields | orjson.loads(result.metrics or "{}"))
    return attributes


def with_evaluations(span: SpanRecord, results: Sequence[WholeResult]) -> Attributes:
    """Also with OpenInference's `evaluations.*`, after any that the sender set."""
    attributes = written_back(span, results)
    index = len(indexed(attributes, "evaluations")) if results else 0
    for result in results:
        while f"evaluations.{index}.evaluation.name" in attributes:
            index += 1
        fields = fields_of(result, _STANDARD) | {
            "annotator_kind": result.source.upper(),
            "identifier": result.author,
            "metadata": dumps(_prefixed(OWN_PREFIX, fields_of(result, _BEYOND_THE_STANDARDS))),
        }
        attributes |= _prefixed(f"evaluations.{index}.evaluation.", fields)
    return attributes


def as_record(result: WholeResult, **more: Any) -> LogRecord:
    """`more` are further attributes under spanscore's own prefix."""
    standard = {GENAI_KEYS[field]: getattr(result, field) for field in _STANDARD}
    standard[GENAI_KEYS["error"]] = "_OTHER" if result.status == "failed" else None
    own = fields_of(result, _BEYOND_THE_STANDARDS) | more
    own |= {"annotator_kind": result.source, "identifier": result.author}
    return LogRecord(
        result.trace_id,
        result.span_id,
        EVALUATION_EVENT,
        body="null",
        attributes=dumps(_prefixed("", standard) | _prefixed(OWN_PREFIX, own)),
        resource=dumps({"service.name": result.service} if result.service else {}),
        scope=_SCOPE,
        details=dumps(dict.fromkeys(("time_unix_nano", "observed_time_unix_nano"), result.time_ns)),
    )


def fields_of(result: WholeResult, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def _prefixed(prefix: str, fields: Mapping[str, Any]) -> Attributes:
    return {prefix + name: value for name, value in fields.items() if value is not None}
