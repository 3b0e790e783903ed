"""Reads the log records in which an export carries its scores and labels."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel, Field, FiniteFloat, Json, ValidationError

from spanscore.storage.read_back import StoredLog, StoredTrace
from spanscore.storage.rows import WholeResult, trace_key
from spanscore.traces.expected import read_expected
from spanscore.traces.jsontext import dumps
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Source
from spanscore.traces.reported import EVALUATION_EVENT, GENAI_KEYS, OWN_PREFIX, TRACE_RECORDS

_Word = Annotated[str, Field(pattern=r"^\w+$")]
_Count = Annotated[int, Field(ge=0, lt=2**63)]


class _Verdict(BaseModel):
    relevance: float | None
    relevant: bool


class _Record(BaseModel):
    """A file may hold anything, and a row that cannot be stored would stop a lane."""

    trace_records: _Count
    name: _Word
    status: Literal["scored", "skipped", "failed"]
    source: Source = Field(alias="annotator_kind")
    time_ns: _Count
    computed: bool
    score: FiniteFloat | None = None
    passed: bool | None = None
    label: str | None = None
    explanation: str | None = None
    author: str | None = Field(None, alias="identifier")
    role: Literal["reviewer", "end_user"] | None = None
    version: str | None = None
    with_reference: bool = False
    metrics: Json[dict[_Word, float | None]] | None = None
    documents: Json[list[_Verdict | None]] | None = None
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    cost: FiniteFloat | None = None
    fault: str | None = None
    subject: str | None = None
    uncertain: bool = False
    dismissed: bool = False
    next_turn: str | None = Field(None, pattern=r"^\w[\w ]*$")


class Exported(NamedTuple):
    results: list[WholeResult]
    # Whether the trace and its ground truth are still those that the results are about.
    is_current: bool


def restored_rows(
    stored: StoredTrace, trace: Trace, versions: Mapping[str, str]
) -> list[WholeResult]:
    """The results that stand. Once the trace changes, the rules in `versions` score it anew."""
    results, is_current = exported_with(stored, trace)
    if is_current or trace.experiment_id:
        return results
    return [result for result in results if not (result.computed and result.name in versions)]


def exported_with(stored: StoredTrace, trace: Trace) -> Exported:
    """Where several exports of the trace were imported, the latest of each result."""
    marked = [
        (log, attributes)
        for log in stored.logs
        if log.name == EVALUATION_EVENT
        and TRACE_RECORDS in (attributes := orjson.loads(log.attributes))
    ]
    latest, records = {}, 0
    for log, attributes in sorted(marked, key=lambda pair: pair[0].time_ns):
        with suppress(ValidationError):
            record = _Record.model_validate(_fields(log, attributes))
            key = log.span_id, record.name, record.computed or record.source, record.role
            latest[*key, record.author] = _result(stored.trace_id, log, record)
            records = max(records, record.trace_records)
    is_whole = records == stored.span_count + len(stored.logs) - len(marked)
    is_current = is_whole and trace.expected == read_expected(trace.spans, ())
    return Exported(list(latest.values()), is_current)


def _fields(log: StoredLog, attributes: Mapping[str, Any]) -> dict[str, Any]:
    own = {key.removeprefix(OWN_PREFIX): value for key, value in attributes.items()}
    standard = {field: attributes.get(key) for field, key in GENAI_KEYS.items()}
    return own | standard | {"time_ns": log.time_ns}


def _result(trace_id: str, log: StoredLog, record: _Record) -> WholeResult:
    fields = record.model_dump(exclude={"trace_records"})
    for name in ("metrics", "documents"):
        fields[name] = dumps(fields[name]) if fields[name] else None
    return WholeResult(trace_key(trace_id), trace_id, log.span_id or "", **fields)
