"""Takes data out: as files, or as rows for Python."""

from spanscore.exports.querying import query

__all__ = ["query"]
