"""Rows arrive as they were given, and each span is stored once."""

import random
from typing import NamedTuple

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.collector.otlp.signals import TRACES, Decoded
from spanscore.collector.otlp.to_rows import to_rows
from spanscore.storage.arrow import as_table
from spanscore.storage.database import Database, empty_database
from spanscore.storage.inbox import Inbox
from spanscore.storage.rows import Delivery
from spanscore.storage.writer import Writer
from support.spans import agent, request, trace


class Row(NamedTuple):
    count: int | None
    share: float | None
    flag: bool | None
    text: str | None
    json: bytes


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection


@settings(max_examples=30)
@given(
    st.lists(
        st.builds(
            Row,
            st.none() | st.integers(0, 2**64 - 1),
            st.none() | st.floats(allow_nan=False),
            st.none() | st.booleans(),
            st.none() | st.text(),
            st.sampled_from([b"[]", '{"é":1}'.encode()]),
        ),
        min_size=1,
        max_size=40,
    )
)
def test_rows_pass_through_arrow_unchanged(connection, rows):
    with as_table(connection, rows):
        read = connection.execute("FROM batch").fetchall()
    assert read == [row._replace(json=row.json.decode()) for row in rows]


def test_each_span_is_stored_once_whatever_memory_has_forgotten(monkeypatch):
    monkeypatch.setattr("spanscore.storage.dedup._RECENT_ROWS", 5)
    monkeypatch.setattr("spanscore.storage.dedup._GENERATION_ROWS", 10)
    monkeypatch.setattr("spanscore.storage.inbox._SPANS_AN_INSERT", 4)
    [model] = to_rows(TRACES, Decoded(request(trace(agent())), [])).spans
    rng, made, committed = random.Random(0), [], set()
    with empty_database() as cursor:
        inbox = Inbox(cursor)
        for step in range(60):
            for _ in range(4):
                minutes = step if rng.random() < 0.8 else rng.randrange(step + 3)
                made.append(
                    model._replace(span_id=f"{len(made):016x}", start_ns=minutes * 60 * 10**9)
                )
            spans = made[-4:] + rng.choices(made, k=rng.choice([0, 3]))
            cursor.begin()
            inbox.store([Delivery(spans)], cursor)
            if rng.random() < 0.2:
                cursor.rollback()
            else:
                cursor.commit()
                committed.update(span.span_id for span in spans)
            if rng.random() < 0.1:
                inbox = Inbox(cursor)
        stored = cursor.execute("SELECT span_id, seq FROM private.spans").fetchall()
    assert sorted(span_id for span_id, _ in stored) == sorted(committed)
    assert len({seq for _, seq in stored}) == len(stored)


def test_spans_larger_than_the_configured_memory_can_be_read_back(tmp_path):
    [model] = to_rows(TRACES, Decoded(request(trace(agent())), [])).spans
    image = b'{"image":"%b"}' % (b"a" * 2**20)
    large = model._replace(attributes=image, size=len(image))
    one = "SELECT strlen(attributes) FROM private.spans WHERE seq = 7"
    with Database(tmp_path / "test.duckdb", memory_mb=128) as database:
        writer = Writer(database)
        writer.deliver(Delivery([large._replace(span_id=f"{n:016x}") for n in range(160)]))
        writer.close()
    with Database(database.path, memory_mb=128) as database, database.cursor() as cursor:
        assert cursor.execute(one).fetchall() == [(len(image),)]
