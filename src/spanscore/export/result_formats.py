"""A result in the forms in which it can travel."""

import hashlib
from collections.abc import Sequence
from typing import Any

import orjson

from spanscore.storage.export.trace_records import ExportedResult, LogRecord, SpanRecord
from spanscore.traces.jsontext import dumps, indexed
from spanscore.traces.model import Attributes
from spanscore.traces.reported import EVALUATION_EVENT, GENAI_KEYS, OWN_PREFIX

_SCOPE = dumps({"name": "spanscore"})


def digest(result: ExportedResult) -> str:
    """The same for a result that was computed again and did not change."""
    return hashlib.blake2b(orjson.dumps(result[:-2]), digest_size=6).hexdigest()


def written_back(span: SpanRecord, results: Sequence[ExportedResult]) -> Attributes:
    """The span's attributes as `spans` shows them."""
    attributes: Attributes = orjson.loads(span.attributes)
    latest = {f"{'annotation' if r.source == 'human' else 'eval'}.{r.name}.": r for r in results}
    for prefix, result in latest.items():
        fields = _present(
            status=result.status,
            score=result.score,
            label=result.label,
            explanation=result.explanation,
        )
        attributes |= _prefixed(prefix, fields | orjson.loads(result.metrics or "{}"))
    return attributes


def with_evaluations(span: SpanRecord, results: Sequence[ExportedResult]) -> Attributes:
    """Also with OpenInference's `evaluations.*`, after any that the sender set."""
    attributes = written_back(span, results)
    index = len(indexed(attributes, "evaluations")) if results else 0
    for result in results:
        while f"evaluations.{index}.evaluation.name" in attributes:
            index += 1
        fields = _present(
            name=result.name,
            score=result.score,
            label=result.label,
            explanation=result.explanation,
            annotator_kind=result.source.upper(),
            identifier=result.author,
            metadata=dumps(_prefixed(OWN_PREFIX, _beyond_the_standards(result))),
        )
        attributes |= _prefixed(f"evaluations.{index}.evaluation.", fields)
    return attributes


def as_record(result: ExportedResult) -> LogRecord:
    standard = _present(
        name=result.name,
        score=result.score,
        label=result.label,
        explanation=result.explanation,
        error="_OTHER" if result.status == "failed" else None,
    )
    own = _beyond_the_standards(result) | _present(
        annotator_kind=result.source, identifier=result.author
    )
    attributes = {GENAI_KEYS[field]: value for field, value in standard.items()}
    return LogRecord(
        result.trace_id,
        result.span_id,
        EVALUATION_EVENT,
        body="null",
        attributes=dumps(attributes | _prefixed(OWN_PREFIX, own)),
        resource=dumps({"service.name": result.service} if result.service else {}),
        scope=_SCOPE,
        details=dumps(dict.fromkeys(("time_unix_nano", "observed_time_unix_nano"), result.time_ns)),
    )


def _beyond_the_standards(result: ExportedResult) -> Attributes:
    return _present(
        status=result.status, passed=result.passed, version=result.version, role=result.role
    )


def _present(**fields: Any) -> Attributes:
    return {name: value for name, value in fields.items() if value is not None}


def _prefixed(prefix: str, fields: Attributes) -> Attributes:
    return {prefix + name: value for name, value in fields.items()}
