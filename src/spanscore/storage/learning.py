"""Learned models, and the verdicts that they are fitted to."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection as Cursor

# A metric of a learned score: how far it is above its threshold, in log odds.
MARGIN = "margin"
_VERSIONS_KEPT = 10
_IN_USE = "QUALIFY row_number() OVER (PARTITION BY name ORDER BY chosen_at DESC) = 1"


class LabelledCase(NamedTuple):
    trace_id: str
    span_id: str
    passed: bool
    # Its score by a model that was fitted without its session.
    held_out: float
    sketch: bytes


class LearnedModel(NamedTuple):
    number: int
    scope: str
    revision: int
    threshold: float
    weights: bytes
    bias: float
    # By trace id and span id. A deleted trace's cases go with it.
    cases: dict[tuple[str, str], LabelledCase]


def version_with(rule_version: str, number: int | None) -> str:
    return rule_version if number is None else f"{rule_version}-m{number}"


def names_a_model(version: str | None) -> bool:
    return bool(re.search(r"-m\d+$", version or ""))


def in_use(cursor: Cursor) -> dict[str, tuple[int, int]]:
    """By the score's name: its model's number, and how many of that model's cases are left."""
    rows = cursor.execute(f"""
        SELECT name, number, count(trace_id)
        FROM (SELECT name, number FROM private.learned_models {_IN_USE})
        LEFT JOIN private.learned_cases USING (name, number) GROUP BY ALL""")
    return {name: (number, cases) for name, number, cases in rows.fetchall()}


def read(cursor: Cursor, name: str, number: int) -> LearnedModel:
    which = "WHERE name = ? AND number = ?"
    [row] = cursor.execute(
        f"SELECT {', '.join(LearnedModel._fields[:-1])} FROM private.learned_models {which}",
        [name, number],
    ).fetchall()
    cases = cursor.execute(
        f"SELECT {', '.join(LabelledCase._fields)} FROM private.learned_cases {which}",
        [name, number],
    ).fetchall()
    return LearnedModel._make((*row, {case[:2]: LabelledCase(*case) for case in cases}))


def reports(cursor: Cursor, name: str) -> list[dict[str, Any]]:
    """The newest first."""
    rows = cursor.execute(
        """SELECT report, number, strftime(created_at, '%Y-%m-%dT%H:%M:%SZ'),
            chosen_at = max(chosen_at) OVER ()
        FROM private.learned_models WHERE name = ? ORDER BY number DESC""",
        [name],
    )
    keys = ("number", "created_at", "chosen")
    return [orjson.loads(row[0]) | dict(zip(keys, row[1:], strict=True)) for row in rows.fetchall()]


def add(name: str, model: LearnedModel, report: dict[str, Any], cursor: Cursor) -> None:
    """It takes the next number, whatever its own."""
    latest = "SELECT coalesce(max(number), 0) + 1 FROM private.learned_models WHERE name = ?"
    [(number,)] = cursor.execute(latest, [name]).fetchall()
    cursor.execute(
        "INSERT INTO private.learned_models VALUES (?, ?, ?, ?, ?, ?, ?, ?, now(), now())",
        [name, number, *model[1:-1], orjson.dumps(report).decode()],
    )
    columns = ", ".join(f"unnest(?) AS {field}" for field in LabelledCase._fields)
    # A trace may have been deleted during the fit.
    cursor.execute(
        f"""INSERT INTO private.learned_cases BY NAME SELECT ? AS name, ? AS number, *
        FROM (SELECT {columns}) SEMI JOIN private.traces USING (trace_id)""",
        [name, number, *map(list, zip(*model.cases.values(), strict=True))],
    )
    for table in ("learned_models", "learned_cases"):
        cursor.execute(
            f"DELETE FROM private.{table} WHERE name = ? AND number <= ?",
            [name, number - _VERSIONS_KEPT],
        )


def choose(name: str, number: int, cursor: Cursor) -> None:
    cursor.execute(
        "UPDATE private.learned_models SET chosen_at = now() WHERE name = ? AND number = ?",
        [name, number],
    )


def verdicts_of(cursor: Cursor, name: str, most: int) -> Sequence[tuple[str, str, bool]]:
    """The sure ones, on the newest traces that it passed and as many that it failed."""
    return cursor.execute(
        f"""WITH given AS (
            SELECT trace_id, span_id, passed OR dismissed AS passed FROM scores
            WHERE name = ? AND source <> 'human' AND passed NOTNULL AND NOT uncertain
        )
        FROM given JOIN (
            SELECT trace_id, row_number() OVER (
                PARTITION BY bool_and(passed) ORDER BY max(first_seq) DESC
            ) AS place
            FROM given JOIN private.traces USING (trace_id) WHERE experiment_id IS NULL
            GROUP BY trace_id QUALIFY place <= {most}
        ) USING (trace_id) SELECT trace_id, span_id, passed ORDER BY place""",
        [name],
    ).fetchall()


def dismissed(cursor: Cursor, name: str) -> Sequence[tuple[str, str | None]]:
    """The traces and spans on which a person said that this score's failure is none."""
    query = "SELECT trace_id, span_id FROM private.dismissals WHERE name = ? AND dismissed"
    return cursor.execute(query, [name]).fetchall()
