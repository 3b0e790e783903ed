"""Reads the five views in a form in which a lake and its collectors can be compared."""

import json

from spanscore.storage.lake.schema import VIEWS


def contents(run):
    """Each view's rows, in no order. The lake keeps times to the millisecond."""
    return {
        view: sorted(
            json.dumps([cell(*pair) for pair in zip(columns, row, strict=True)], sort_keys=True)
            for row in whole(run(f"SELECT {', '.join(columns)} FROM {view}"))
        )
        for view, columns in VIEWS.items()
    }


def together(*many):
    return {view: sorted(row for views in many for row in views[view]) for view in VIEWS}


def whole(table):
    assert table.note is None
    return table.rows


def cell(column, value):
    return value and value[:23] if column.endswith(("_time", "_at")) else value
