"""A range of time, as SQL."""

from datetime import datetime
from typing import NamedTuple


class Period(NamedTuple):
    """From `since` up to `until`. Either end may be open."""

    since: datetime | None = None
    until: datetime | None = None

    def where(self, column: str = "start_time") -> str:
        since = self.since.isoformat() if self.since else "-infinity"
        until = self.until.isoformat() if self.until else "infinity"
        return f"{column} >= TIMESTAMPTZ '{since}' AND {column} < TIMESTAMPTZ '{until}'"
