"""Live traffic by user, release, environment, model or tool."""

from dataclasses import asdict
from typing import Annotated, Any

import orjson
from pydantic import BeforeValidator, Field

from spanscore.api import operation
from spanscore.comparisons.slice_text import summary
from spanscore.comparisons.slices import compare_slices
from spanscore.service.reader import Reader
from spanscore.service.store import Store
from spanscore.storage.slices import groups, tools
from spanscore.storage.slices.sides import Compared
from spanscore.storage.slices.verdicts import Series
from spanscore.storage.trace_filter import TraceFilter, time_at
from spanscore.util.config_types import Duration, Moment, StrictModel
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

_BY_COLUMN = {column: dimension for dimension, column in groups.COLUMNS.items()}
_BY_COLUMN |= {"models": "model"}
_named = BeforeValidator(lambda given: _BY_COLUMN.get(str(given), given))
_Text = Annotated[str, Field(min_length=1, max_length=1000)]


class Chosen(StrictModel):
    since: Moment | None = None
    until: Moment | None = None
    service: _Text | None = None
    user: _Text | None = None
    release: _Text | None = None
    environment: _Text | None = None
    model: _Text | None = None
    tool: _Text | None = None
    tool_error: _Text | None = None

    def selection(self, reader: Reader) -> TraceFilter:
        if self.since and self.until and self.since >= self.until:
            raise InputError("The range is empty: since must be earlier than until.")
        given = {name: getattr(self, name) for name in Chosen.model_fields}
        if self.user and isinstance(reader, Store):
            # An e-mail address may be stored as its mark.
            given["user"] = reader.intake.redact(self.user)
        return TraceFilter(**given)


class Listed(Chosen):
    limit: int = Field(default=50, ge=1, le=1000)


class _Grouped(Listed):
    by: Annotated[groups.Dimension, _named]
    order: groups.Order = "traces"


class _OverTime(Listed):
    step: Duration = Field(default=86_400, ge=60)


class _Pair(Chosen):
    by: Annotated[Compared, _named]
    before: _Text
    after: _Text


@operation("slices")
def slices(reader: Reader, given: Any) -> Any:
    asked = validated(_Grouped, given)
    with reader.database.cursor() as cursor:
        cursor.begin()
        found, total = groups.groups(
            cursor, asked.selection(reader), asked.by, asked.order, asked.limit
        )
    return plain({"groups": found, "total": total})


@operation("releases")
def releases(reader: Reader, given: Any) -> Any:
    asked = validated(Listed, given)
    with reader.database.cursor() as cursor:
        return plain({"releases": groups.releases(cursor, asked.selection(reader), asked.limit)})


@operation("tools")
def tool_use(reader: Reader, given: Any) -> Any:
    asked = validated(_OverTime, given)
    selection, step = asked.selection(reader), int(asked.step * 1e6)
    with reader.database.cursor() as cursor:
        cursor.begin()
        found, total = tools.tools(cursor, selection, step, asked.limit)
        errors = tools.error_kinds(cursor, selection)

    def timed(buckets: dict[int, Any]) -> dict[str, Any]:
        return {time_at(n * step).isoformat(): buckets[n] for n in sorted(buckets)}

    def score(series: Series) -> dict[str, Any]:
        return vars(series) | {"buckets": timed(series.buckets)}

    listed = [
        vars(use) | {"buckets": timed(use.buckets), "scores": list(map(score, use.scores))}
        for use in found
    ]
    return plain({"tools": listed, "total": total, "errors": errors})


@operation("compare")
def compare(reader: Reader, given: Any) -> Any:
    asked = validated(_Pair, given)
    with reader.database.cursor() as cursor:
        cursor.begin()
        found = compare_slices(cursor, asked.selection(reader), asked.by, asked.before, asked.after)
    return plain({"summary": summary(found), "regressed": bool(found.regressions)} | asdict(found))


def plain(reply: object) -> Any:
    """A reply is the same whether it came over HTTP or not."""
    return orjson.loads(orjson.dumps(reply, default=lambda row: row._asdict()))
