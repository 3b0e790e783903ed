"""The subprocess of `sql_result`: a request on stdin, "opened" and the rows as JSON on stdout.

It is run as a copy in a scratch folder, and imports nothing from this package.
"""

import json
import signal
import sqlite3
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

Query = Callable[[str, int], list[Any]]

_ONE_QUERY = "expected one SELECT statement"
_SQLITE_READS = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ),
    *(sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE),
)


def open_sqlite(path: str, memory_mb: int) -> Query:
    connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)
    connection.text_factory = lambda text: text.decode(errors="replace")
    connection.execute("PRAGMA temp_store = MEMORY")
    # Virtual tables declare themselves on first use, which the authorizer would refuse.
    connection.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")
    connection.execute("SELECT count(*) FROM sqlite_master")
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in _SQLITE_READS else sqlite3.SQLITE_DENY
    )

    def query(sql: str, rows: int) -> list[Any]:
        cursor = connection.execute(sql)
        if cursor.description is None:
            raise ValueError(_ONE_QUERY)
        return cursor.fetchmany(rows)

    return query


def open_duckdb(path: str, memory_mb: int) -> Query:
    import duckdb

    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{memory_mb}MiB",
        "threads": 1,
    }
    connection = duckdb.connect(path, read_only=True, config=settings)
    connection.execute(
        "SET temp_directory = ''; SET TimeZone = 'UTC'; SET python_enable_replacements = false;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )

    def query(sql: str, rows: int) -> list[Any]:
        statements = connection.extract_statements(sql)
        # A query with a PIVOT is of the second type.
        if [statement.type.name for statement in statements] not in (["SELECT"], ["MULTI"]):
            raise ValueError(_ONE_QUERY)
        # `WITH x AS (COPY ...) SELECT` is a SELECT too, and may write to the database's own path.
        if "copy" in sql.lower():
            [(tree,)] = connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
            if json.loads(tree)["error"] or '"COPY_QUERY_NODE"' in tree:
                raise ValueError(_ONE_QUERY)
        return connection.execute(sql).fetchmany(rows)

    return query


def comparable(value: Any) -> Any:
    """Sums in another order differ in their last digits, so fractions keep ten."""
    if isinstance(value, float | Decimal):
        if value != value or abs(value) == float("inf"):
            return str(value)
        rounded = value if value == int(value) else float(f"{value:.10g}")
        return int(rounded) if rounded == int(rounded) else rounded
    return value if value is None or isinstance(value, int | str) else str(value)


def main() -> None:
    request = json.load(sys.stdin)
    sys.path += request["modules"]
    connect = open_sqlite if request["engine"] == "sqlite" else open_duckdb
    try:
        query = connect(request["path"], request["memory_mb"])
        print("opened", flush=True)
        # The signal has no handler, so it ends the process even inside the engine.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, request["timeout"])
        rows = query(request["sql"], request["max_rows"] + 1)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps([list(map(comparable, row)) for row in rows]))
    except MemoryError:
        sys.exit(f"it needs more than {request['memory_mb']} MB of memory")
    except Exception as error:
        sys.exit(str(error).partition("\n\n")[0])


if __name__ == "__main__":
    main()
