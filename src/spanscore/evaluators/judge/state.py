"""What the judge remembers across restarts: its verdicts, and what it spent each day."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from spanscore.evaluators.judge.verdicts import Verdict
from spanscore.traces.outcomes import Usage
from spanscore.util.files import OWNER_ONLY

MOST_VERDICTS = 50_000

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS verdicts (
    id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, label TEXT NOT NULL, explanation TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS spending (
    day TEXT PRIMARY KEY, tokens INTEGER NOT NULL DEFAULT 0, usd REAL NOT NULL DEFAULT 0
);
"""


def today() -> str:
    return datetime.now(UTC).date().isoformat()


class State:
    """Each statement commits by itself, so several processes may share one file."""

    def __init__(self, path: Path | None) -> None:
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path or ":memory:", isolation_level=None)
        if path is not None:
            # SQLite gives its other files the same permissions.
            with suppress(PermissionError):
                path.chmod(OWNER_ONLY)
        self._db.executescript(_SCHEMA)

    def recall(self, key: bytes) -> Verdict | None:
        query = "SELECT label, explanation FROM verdicts WHERE key = ?"
        row = self._db.execute(query, (key,)).fetchone()
        return Verdict(*row) if row else None

    def remember(self, key: bytes, verdict: Verdict) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO verdicts (key, label, explanation) VALUES (?, ?, ?)",
            (key, *verdict),
        )
        self._db.execute(
            "DELETE FROM verdicts WHERE id <= (SELECT max(id) FROM verdicts) - ?", (MOST_VERDICTS,)
        )

    def forget_verdicts(self) -> None:
        """Their explanations may quote spans, so the bytes are overwritten too."""
        self._db.executescript(
            "PRAGMA secure_delete = ON; DELETE FROM verdicts; PRAGMA wal_checkpoint(TRUNCATE)"
        )

    def spend(self, day: str, usage: Usage, most_tokens: float, most_usd: float) -> bool:
        """Add to the day's spending, unless that would pass a cap."""
        self._db.execute("INSERT OR IGNORE INTO spending (day) VALUES (?)", (day,))
        cursor = self._db.execute(
            "UPDATE spending SET tokens = tokens + :tokens, usd = usd + :usd "
            "WHERE day = :day AND tokens + :tokens <= :most_tokens AND usd + :usd <= :most_usd",
            {
                "day": day,
                "tokens": usage.input_tokens + usage.output_tokens,
                "usd": usage.cost or 0.0,
                "most_tokens": most_tokens,
                "most_usd": most_usd,
            },
        )
        return cursor.rowcount == 1

    def close(self) -> None:
        self._db.close()
