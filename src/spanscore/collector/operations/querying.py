"""Users' SQL."""

from typing import Any

from spanscore.collector.store import Store
from spanscore.errors import InputError


def sql(store: Store, given: Any) -> object:
    if not isinstance(given, dict) or not isinstance(given.get("sql"), str):
        raise InputError('Send {"sql": "SELECT ..."}.')
    table = store.queries.run(given["sql"], as_json=True)
    cut = {"truncated": True, "note": table.note} if table.note else {}
    return {"columns": table.columns, "rows": table.rows, **cut}


OPERATIONS = {"sql": sql}
