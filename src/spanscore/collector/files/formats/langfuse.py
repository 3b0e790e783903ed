"""Langfuse's traces, observations and scores: from a download, a table, its API or blob storage.

They become the spans that its SDK would have sent. Its exports spell a key in camel or snake case.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from spanscore.collector.files.formats.records import Converter, Record, nanoseconds, pairs, status
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.reported import EVALUATION_EVENT, GENAI_KEYS, OWN_PREFIX
from spanscore.traces.shapes.usage import as_amount

_ANNOTATORS = {"ANNOTATION": "human", "EVAL": "llm"}
_TRACE_SIGNS = {"sessionid", "userid", "projectid", "bookmarked", "observations", "htmlpath"}
_NOT_A_SCORE = re.compile(
    r"(trace)?(input|output|metadata|name|tags|scores|comments)|observations|statusmessage"
    r"|tool(calls|callnames|definitions)|\w+ids"
)

Fields = dict[str, Any]


def find(item: dict[str, Any]) -> list[Converter]:
    fields = _fields(item)
    if isinstance(item.get("trace"), dict) and isinstance(item.get("observations"), list):
        # A download lists the observations and scores beside their trace.
        return find(item["trace"] | {k: item[k] for k in ("observations", "scores") if item.get(k)})
    if "id" not in fields:
        return []
    if {"traceid", "starttime", "type"} <= fields.keys():
        about = {"traceid": fields["traceid"], "observationid": fields["id"]}
        columns = _score_columns(item, about | {"timestamp": fields["starttime"]})
        return [partial(_observation, fields, {}), *columns]
    if {"name", "source", "timestamp"} <= fields.keys() and fields.keys() & {"value", "datatype"}:
        return [partial(_score, fields)]
    if "timestamp" not in fields or not _TRACE_SIGNS & fields.keys():
        return []
    # The API's list of traces holds only the ids of these.
    observations, scores = (_objects(fields.get(key)) for key in ("observations", "scores"))
    return [
        partial(_trace, fields, observations),
        *(partial(_observation, each, fields) for each in observations),
        *(partial(_score, {"traceid": fields["id"]} | each) for each in scores),
        *_score_columns(item, {"traceid": fields["id"], "timestamp": fields["timestamp"]}),
    ]


def _score_columns(row: dict[str, Any], about: Fields) -> Iterator[Converter]:
    """A table has a column for each score, with a list of its values."""
    for name, cell in row.items():
        values = None if _NOT_A_SCORE.fullmatch(_plain_name(name)) else decode(cell)
        if (
            isinstance(values, list)
            and values
            and isinstance(last := values[-1], str | float | int)
        ):
            sort = "CATEGORICAL" if isinstance(last, str) else "NUMERIC"
            yield partial(_score, about | {"name": name, "value": last, "datatype": sort})


def _trace(trace: Fields, observations: list[Fields]) -> Record:
    start = nanoseconds(trace["timestamp"])
    ends = [nanoseconds(end) for each in observations if (end := each.get("endtime"))]
    attributes = {
        "langfuse.observation.type": "span",
        "langfuse.trace.id": trace["id"],
        **{
            f"langfuse.trace.{key}": _text(trace.get(key))
            for key in ("input", "output", "metadata")
        },
        "langfuse.observation.cost_details": None if observations else _cost(trace),
    }
    content = {
        "traceId": _id(trace["id"], 32),
        "spanId": _root_id(trace["id"]),
        "name": trace.get("name") or "trace",
        "startTimeUnixNano": start,
        "endTimeUnixNano": max([start, *ends]),
        "attributes": pairs(attributes | _context(trace)),
    }
    return Record(TRACES, content, _resource(trace))


def _observation(given: Fields, trace: Fields) -> Record:
    kind, parent = str(given["type"]).lower(), given.get("parentobservationid")
    metadata = dict(_object(given.get("metadata")))
    own = {
        "id": given["id"],
        "type": kind,
        "input": _text(given.get("input")),
        "output": _text(given.get("output")),
        "model.name": first(given, "model", "providedmodelname") or None,
        "model.parameters": _text(given.get("modelparameters") or None),
        "usage_details": _usage(given),
        "cost_details": _cost(given),
    }
    # What another tracer sent by OTLP is kept among the metadata.
    attributes = _object(metadata.pop("attributes", None)) | _context(given)
    own["metadata"] = _text(metadata or None)
    attributes |= {f"langfuse.observation.{k}": v for k, v in own.items() if v is not None}
    content = {
        "traceId": _id(given["traceid"], 32),
        "spanId": _id(given["id"], 16),
        "parentSpanId": _id(parent, 16) if parent else _root_id(trace["id"]) if trace else "",
        "name": given.get("name") or kind,
        "startTimeUnixNano": nanoseconds(given["starttime"]),
        "endTimeUnixNano": nanoseconds(given.get("endtime") or given["starttime"]),
        "status": status(given.get("level"), given.get("statusmessage")),
        "attributes": pairs(attributes),
    }
    return Record(TRACES, content, _resource(trace or given))


def _score(score: Fields) -> Record:
    """As the event in which any sender reports a result."""
    if not score.get("traceid"):
        raise ValueError("it scores a session or a run, and only scores of traces are imported")
    has_number = score.get("datatype") in (None, "", "NUMERIC", "BOOLEAN")
    value, annotator = score.get("value"), _ANNOTATORS.get(score.get("source", ""))
    label = score.get("stringvalue") or (None if has_number else value)
    if score.get("datatype") == "BOOLEAN":
        label = label or str(bool(float(score["value"])))
    attributes = {
        GENAI_KEYS["name"]: score["name"],
        GENAI_KEYS["score"]: float(value) if has_number and value is not None else None,
        GENAI_KEYS["label"]: label,
        GENAI_KEYS["explanation"]: score.get("comment") or None,
        OWN_PREFIX + "annotator_kind": annotator,
        OWN_PREFIX + "identifier": first(score, "authorusername", "authorname", "authoruserid"),
    }
    observation = score.get("observationid")
    content = {
        "traceId": _id(score["traceid"], 32),
        "spanId": _id(observation, 16) if observation else "",
        "eventName": EVALUATION_EVENT,
        "timeUnixNano": nanoseconds(score["timestamp"]),
        "attributes": pairs(attributes),
    }
    return Record(LOGS, content, {})


def _context(fields: Fields) -> dict[str, Any]:
    given = {
        "langfuse.session.id": fields.get("sessionid"),
        "user.id": fields.get("userid"),
        "langfuse.trace.tags": decode(first(fields, "tags", "tracetags")),
    }
    return {key: value for key, value in given.items() if value}


def _resource(fields: Fields) -> dict[str, Any]:
    given = {
        "service.version": fields.get("release") or fields.get("version"),
        "deployment.environment.name": fields.get("environment"),
    }
    sent = _object(_object(fields.get("metadata")).get("resourceAttributes"))
    return sent | {key: value for key, value in given.items() if value}


def _usage(fields: Fields) -> str | None:
    older = _object(fields.get("usage"))
    if older.get("unit") not in (None, "TOKENS"):
        return None
    counts = _object(fields.get("usagedetails")) or {
        "input": first(fields, "inputusage", "prompttokens") or older.get("input"),
        "output": first(fields, "outputusage", "completiontokens") or older.get("output"),
    }
    amounts = {k: int(n) for k, count in counts.items() if (n := as_amount(count)) is not None}
    return as_text(amounts) if any(amounts.values()) else None


def _cost(fields: Fields) -> str | None:
    total = as_amount(first(fields, "totalcost", "calculatedtotalcost"))
    return _text({"total": total} if total else _object(fields.get("costdetails")) or None)


def _id(given: Any, digits: int) -> str:
    """Langfuse takes any text as an id. One that OTLP cannot hold is hashed."""
    plain = str(given).replace("-", "").lower()
    if len(plain) == digits and re.fullmatch("[0-9a-f]+", plain):
        return plain
    return hashlib.blake2b(str(given).encode(errors="replace"), digest_size=digits // 2).hexdigest()


def _root_id(trace_id: Any) -> str:
    """Langfuse's own name for the observation that stands for a whole trace."""
    return _id(f"t-{trace_id}", 16)


def _fields(item: dict[str, Any]) -> Fields:
    return {_plain_name(key): value for key, value in item.items()}


def _plain_name(key: str) -> str:
    return key.replace("_", "").replace(" ", "").lower()


def _objects(items: Any) -> list[Fields]:
    return [_fields(i) for i in items if isinstance(i, dict)] if isinstance(items, list) else []


def _object(value: Any) -> dict[str, Any]:
    return found if isinstance(found := decode(decode(value)), dict) else {}


def _text(value: Any) -> str | None:
    """Blob storage writes an empty text for a value that was never set."""
    return None if value in (None, "", "null") else as_text(value)
