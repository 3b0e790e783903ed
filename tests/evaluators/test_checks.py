import asyncio
import fcntl
import json
import sqlite3

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators import checks
from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import run
from spanscore.traces.outcomes import Failed, Skipped

quick = settings(max_examples=60, derandomize=True, deadline=None)


def outcome(check, output, target=None):
    return asyncio.run(run(check, Case(output=output, target=target)))


def fails(check, output, saying, target=None):
    score = outcome(check, output, target)
    assert (score.score, score.passed) == (0, False)
    assert saying in score.explanation


def test_exact_match():
    check = checks.exact_match()
    assert outcome(check, " Ottawa\n", ["Bytown", "Ottawa"]).with_reference
    assert check(" Ottawa\n", ["Bytown", "Ottawa"]).passed
    assert check({"a": 1, "b": [2]}, {"b": [2], "a": 1}).passed
    assert check("42", 42).passed
    assert not check(1, [1, 2]).passed
    fails(check, "ottawa", "Expected 'Ottawa', got 'ottawa'", "Ottawa")
    assert isinstance(outcome(check, "Ottawa"), Skipped)
    assert outcome(checks.exact_match(value="ok", ignore_case=True), "OK").passed


def test_regex():
    assert checks.regex(pattern=r"ORD-\d+")("See ORD-12.").passed
    assert checks.regex(pattern="ok", whole=True, ignore_case=True)("OK\n").passed
    fails(checks.regex(pattern=r"ORD-\d+", whole=True), "See ORD-12.", "does not match")


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("Acme", "Try ACME's shop", True),
        ("Acme", "Acmeist poetry", False),
        ("Meta", "metadata and metals", False),
        ("Best Buy", "best\n buy", True),
        ("Nestlé", "NESTLE", True),
        ("McDonald's", "McDonald’s", True),
        ("C++", "plain C", False),
        ("C++", "in C++.", True),
        ("Яндекс", "это ЯНДЕКС", True),
        ("京东", "请去京东购买", True),
        ("Acme", "请去Acme购买", True),
        ("삼성", "삼성은", True),
        ("ลาซาด้า", "ซื้อที่ลาซาด้าได้", True),
        ("राम", "रामू", False),
    ],
)
def test_phrases_match_as_whole_words(phrase, text, found):
    assert checks.contains(phrases=phrase)(text).passed == found
    assert checks.not_contains(phrases=[phrase])(text).passed != found


def test_several_phrases():
    fails(checks.contains(phrases=["refund", "receipt"]), "A refund.", "not contain 'receipt'")
    assert checks.contains(phrases=["refund", "receipt"], require="any")("A refund.").passed
    fails(checks.not_contains(phrases=["Acme", "Globex"]), "Ask Globex.", "contains 'Globex'")


def test_length():
    assert checks.length(min=3, max=3)("abc").passed
    fails(checks.length(max=2), "abc", "Expected at most 2 characters, got 3")
    fails(checks.length(min=9, unit="words"), "Don't pay 3.5 - 你好", "got 5")


@pytest.mark.parametrize("output", ["NaN", '{"a": -Infinity}', "{'a': 1}", "", "{} {}", [1e999]])
def test_what_is_not_json(output):
    fails(checks.valid_json(), output, "not JSON")


def test_json_with_a_schema(tmp_path):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    for form in (schema, json.dumps(schema), str(tmp_path / "schema.json")):
        check = checks.valid_json(schema=form)
        assert check('Here:\n```json\n{"n": 1}\n```').passed and check({"n": 1}).passed
        fails(check, '{"n": "one"}', "n: expected integer")
    assert isinstance(checks.valid_json(schema={"type": "strng"})("1"), Failed)


@quick
@given(st.recursive(st.text() | st.integers(), st.lists, max_leaves=4))
def test_json_passes_in_any_fence(value):
    text = json.dumps(value, ensure_ascii=False)
    for form in (text, f"```\n{text}\n```", f"So:\r\n  ~~~JSON\r\n  {text}\r\n  ~~~\r\nDone."):
        assert checks.valid_json()(form).passed


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        ("select a from t where b > 1; -- done", True),
        ("Try:\n```sql\nWITH x AS (SELECT 1) SELECT * FROM x\n```\n```text\n1\n```", True),
        ("```sql SELECT 1```", True),
        ("INSERT INTO t VALUES (1); DELETE FROM t", True),
        ("SELECT a FROM", False),
        ("SELECT FROM t", False),
        ("SELECT 'open", False),
        ("Hello there", False),
        ("Show me the orders", False),
        ("Select items from the list.", False),
        ("I cannot write that query.", False),
        ("", False),
    ],
)
def test_sql_parses(output, passed):
    assert checks.sql_parses()(output).passed == passed


def test_sql_dialects():
    assert checks.sql_parses(dialect="tsql")("SELECT TOP 3 a FROM t").passed
    fails(checks.sql_parses(dialect="postgres"), "SELECT TOP 3 a FROM t", "on line 1")
    assert isinstance(checks.sql_parses()("CALL tidy(1)"), Skipped)


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def shop(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop's.db"
    connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(str(path))
    connection.execute("CREATE TABLE orders (id INTEGER, total DOUBLE)")
    connection.execute("INSERT INTO orders VALUES (1, 0.1), (2, 0.2), (3, NULL)")
    connection.commit()
    connection.close()
    return path


def test_sql_results_compare_by_value_and_by_order_if_ordered(shop):
    check = checks.sql_result(database=str(shop))
    backwards = "```sql\nSELECT id * 1.0 AS n, total + 0.2 - 0.2 FROM orders ORDER BY id DESC;\n```"
    assert check(backwards, "SELECT * FROM (SELECT * FROM orders ORDER BY id)").passed
    fails(check, backwards, "row 1 is [3, null], not [1, 0.1]", "SELECT * FROM orders ORDER BY id")
    fails(check, "SELECT 1 FROM orders", "expected 1, got 3; [1] is extra", "SELECT 1")


def test_a_schema_that_cannot_be_read_whole_passes_nothing():
    schema = {"type": "array", "items": {"$ref": "item.json"}}
    assert "item.json, which is never fetched" in checks.valid_json(schema=schema)("[1]").reason
    fails(checks.valid_json(schema=schema), "1", "breaks the schema")
    whole = schema | {"$defs": {"item": {"$id": "item.json"}}}
    assert checks.valid_json(schema=whole)("[1]").passed


def test_a_broken_reference_is_a_failure(shop):
    broken = outcome(checks.sql_result(database=str(shop)), "SELECT 1", "SELECT * FROM nowhere")
    assert isinstance(broken, Failed) and "nowhere" in broken.error


def test_a_query_cannot_write_or_reach_files(shop):
    before = shop.read_bytes()
    other = shop.with_name("other.csv")
    other.write_text("a\n1\n")
    attempts = ["DELETE FROM orders", f"VACUUM INTO '{shop.with_name('new')}'"]
    if b"DUCK" in before[:16]:
        own = str(shop).replace("'", "''")
        copy = f"WITH x AS (COPY (SELECT 1) TO '{own}' (USE_TMP_FILE false)) SELECT 1"
        attempts[1:] = [f"SELECT * FROM '{other}'", copy]
    for sql in attempts:
        fails(checks.sql_result(database=str(shop)), sql, "The query failed", "SELECT 1")
    assert shop.read_bytes() == before
    assert set(shop.parent.iterdir()) == {shop, other}


def test_a_query_has_limits(shop):
    check = checks.sql_result(database=str(shop), timeout=0.5, max_rows=2)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    fails(check, endless, "still running after 0.5 s", "SELECT 1")
    fails(check, "SELECT * FROM orders", "more than 2 rows", "SELECT 1")
    huge = "repeat('x', 900000000)" if b"DUCK" in shop.read_bytes()[:16] else "randomblob(9e8)"
    fails(
        checks.sql_result(database=str(shop), memory_mb=64), f"SELECT {huge}", "emory", "SELECT 1"
    )


def test_python_compiles():
    check = checks.python_compiles()
    assert check("Sure:\n```python\ndef f():\n    return '\\d'\n```\n```bash\nls -l\n```").passed
    fails(check, "x = 1\ndef f(:", "on line 2")
    fails(check, "return 1", "outside function")
    fails(check, "x = 1\0", "does not compile")
    for prose in ("", "Sorry", "That is not possible", "Answer: 42"):
        fails(check, prose, "Expected Python code")


def python_runs(**limits):
    return checks.python_runs(allow_execution=True, **limits)


def test_python_runs_apart_from_us(monkeypatch):
    monkeypatch.setenv("A_SECRET", "1")
    code = "import os\nopen('a', 'w')\nprint('A_SECRET' in os.environ, sorted(os.listdir()))"
    score = python_runs()(f"```py\n{code}\n```")
    assert score.passed and "False ['a', 'main.py']" in score.explanation
    fails(python_runs(), "x = 0\n1 / x", "failed on line 2: ZeroDivisionError")
    fails(python_runs(), "raise SystemExit(3)", "status 3")


def test_python_has_limits():
    fails(python_runs(timeout=0.3), "while True: pass", "still running after 0.3 s")
    fails(python_runs(memory_mb=64), "x = bytearray(200 << 20)", "more than 64 MB")
    fails(python_runs(output_kb=1), "while True: print('x')", "more than 1 KB")


def test_python_leaves_no_child_running(tmp_path):
    lock, late = tmp_path / "lock", tmp_path / "late"
    code = f"""import fcntl, os, time
held = open({str(lock)!r}, "w")
fcntl.flock(held, fcntl.LOCK_EX)
if os.fork() == 0:
    time.sleep(10)
    open({str(late)!r}, "w")
"""
    assert python_runs()(code).passed
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Waits for the child to end.
    assert not late.exists()


@pytest.mark.parametrize(
    ("factory", "options", "message"),
    [
        (checks.regex, {"pattern": "("}, "not a regular expression"),
        (checks.contains, {"phrases": []}, "phrases must"),
        (checks.not_contains, {"phrases": [" "]}, "phrases must"),
        (checks.length, {}, "needs min, max"),
        (checks.length, {"min": 3, "max": 2}, "min <= max"),
        (checks.valid_json, {"schema": "absent.json"}, "cannot read the schema"),
        (checks.sql_parses, {"dialect": "klingon"}, "one of .*postgres"),
        (checks.sql_result, {"database": "absent.db"}, "cannot read the database"),
        (checks.sql_result, {"database": __file__}, "neither a DuckDB nor"),
        (checks.python_runs, {}, "allow_execution"),
        (checks.python_runs, {"allow_execution": True, "timeout": 0}, "timeout must"),
    ],
)
def test_bad_options_are_refused_at_once(factory, options, message):
    with pytest.raises(ValueError, match=message):
        factory(**options)
