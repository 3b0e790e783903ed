"""What can go wrong in storage. Each message is one line that a user can act on."""


class StorageError(Exception):
    """The database cannot be opened, read or written."""


class Locked(StorageError):
    """Another process holds the file."""


class Busy(StorageError):
    """The file cannot be released while it is being read."""


class QueryError(ValueError):
    """A user's query is wrong, forbidden, or past a limit."""


class QueryTooLarge(QueryError):
    """A query needs more memory than it may have."""


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]
