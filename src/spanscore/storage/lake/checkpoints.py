"""A Delta log's checkpoint, which is its actions as a Parquet file."""

import glob
import json
from pathlib import Path
from typing import Any

from spanscore.storage.lake.parquet import reading, workshop
from spanscore.storage.quotes import literal

_TEXTS = "MAP(VARCHAR, VARCHAR)"
_ACTIONS = {
    "protocol": "STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER)",
    "metaData": f"""STRUCT(id VARCHAR, name VARCHAR, description VARCHAR,
        format STRUCT(provider VARCHAR, options {_TEXTS}), schemaString VARCHAR,
        partitionColumns VARCHAR[], configuration {_TEXTS}, createdTime BIGINT)""",
    "add": f"""STRUCT(path VARCHAR, partitionValues {_TEXTS}, size BIGINT, modificationTime BIGINT,
        dataChange BOOLEAN, stats VARCHAR, tags {_TEXTS})""",
    "remove": "STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN)",
    "txn": "STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)",
}


def write_checkpoint(lines: bytes, folder: Path) -> Path:
    """`lines` are the actions, as in a commit."""
    source, target = folder / "actions.json", folder / "checkpoint.parquet"
    source.write_bytes(lines)
    with workshop(folder) as cursor:
        cursor.execute(
            f"COPY (FROM read_json(?, format = 'newline_delimited', columns = ?)) "
            f"TO {literal(target)} (COMPRESSION zstd)",
            [glob.escape(str(source)), _ACTIONS],
        )
    return target


def read_checkpoint(path: Path, folder: Path) -> list[dict[str, Any]]:
    with workshop(folder) as cursor:
        rows = cursor.execute(f"SELECT to_json(action) FROM {reading([path])} action").fetchall()
    return [{k: v for k, v in json.loads(row).items() if v} for (row,) in rows]
