"""Prints annotation queues."""

import sys
from typing import Any
from urllib.parse import quote

from spanscore.cli.tables import print_table, printable
from spanscore.storage.query.result import QueryResult

_MEANINGS = {True: "passes", False: "fails", None: "neither"}


def print_queues(queues: list[dict[str, Any]], format: str) -> None:
    if not queues and format == "table":
        print("There is no queue. Make one: spanscore queue create NAME --score NAME --sample 50")
        return
    columns = ["name", "score", "traces", "labelled", "random", "filter", "reviewers"]
    if queues and format == "json":
        columns = list(queues[0])
    if format == "table":
        queues = [q | {key: _listed(q[key]) for key in ("filter", "reviewers")} for q in queues]
    print_table(
        QueryResult(columns, [[queue[name] for name in columns] for queue in queues]), format
    )


def print_created(queue: dict[str, Any], format: str) -> None:
    if format != "table":
        print_queues([queue], format)
        return
    labels = ", ".join(f"{word} ({_MEANINGS[passes]})" for word, passes in queue["labels"].items())
    print(
        printable(f"Made {queue['name']}, with {queue['traces']:,} of {queue['matched']:,} traces.")
    )
    print(printable(f"Labels: {labels}."))
    print(f"Reviewers open /queues/{quote(queue['name'])} on the collector's port.")
    for note in queue["notes"]:
        print(printable(note), file=sys.stderr)


def _listed(pairs: dict[str, object]) -> str:
    return ", ".join(f"{key} {value}" for key, value in pairs.items())
