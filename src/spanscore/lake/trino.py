"""Creates the lake's table and views in Trino, and queries them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from spanscore.lake.extra import require
from spanscore.lake.trino_values import as_table
from spanscore.storage.errors import QueryError, StorageError, first_line
from spanscore.storage.lake import trino_sql
from spanscore.storage.lake.schema import COLUMNS
from spanscore.storage.query.result import QueryResult
from spanscore.util.errors import InputError

_SCHEMES = {"trino": ("http", 8080), "trinos": ("https", 443)}
_FORM = "Write Trino's address as trino://[user@]host[:port][/catalog[/schema]], or trinos://."
_TIMEOUT_SECONDS = (10, 120)


class _Address(NamedTuple):
    http_scheme: str
    host: str
    port: int
    user: str
    catalog: str
    schema: str


def is_trino(url: str) -> bool:
    return url.partition("://")[0].lower() in _SCHEMES


@contextmanager
def trino_reader(url: str) -> Iterator[Callable[[str], QueryResult]]:
    with _connected(_address(url)) as run:

        def read(sql: str) -> QueryResult:
            return run(trino_sql.read_only(sql))

        yield read


def create_tables(url: str, location: str) -> str:
    """Safe to repeat: it touches none of the lake's files. Returns the schema's full name."""
    address = _address(url)
    with _connected(address) as run:
        run(trino_sql.create_schema(address.schema))
        registered = bool(run(trino_sql.FIND_TABLE).rows)
        for statement in trino_sql.register(address.schema, location, again=registered):
            run(statement)
    return f"{address.catalog}.{address.schema}"


def _address(url: str) -> _Address:
    try:
        parts = urlsplit(url)
        http_scheme, port = _SCHEMES[parts.scheme]
        port = parts.port or port
    except (ValueError, KeyError):
        raise InputError(_FORM) from None
    if parts.password is not None:
        raise InputError("Give Trino's password in TRINO_PASSWORD, not in its address.")
    names = re.fullmatch(r"(?:/([\w-]+)(?:/(\w+))?)?/?", parts.path.lower(), re.ASCII)
    if not parts.hostname or not names or parts.query or parts.fragment:
        raise InputError(_FORM)
    user, catalog, schema = unquote(parts.username or "spanscore"), *names.groups()
    return _Address(
        http_scheme, parts.hostname, port, user, catalog or "spanscore", schema or "lake"
    )


@contextmanager
def _connected(address: _Address) -> Iterator[Callable[[str], QueryResult]]:
    require("trino", "Trino")
    from trino import dbapi, exceptions

    def run(sql: str) -> QueryResult:
        cursor = connection.cursor()
        try:
            cursor.execute(sql)
            return as_table(cursor)
        except exceptions.TrinoUserError as error:
            hint = _hint(error.error_name, error.message, sql)
            raise QueryError(f"Trino: {error.message}{hint}") from None
        except exceptions.TrinoQueryError as error:
            raise StorageError(f"Trino: {error.message}") from None
        except (exceptions.Error, exceptions.HttpError, OSError, ValueError, KeyError) as error:
            raise StorageError(
                f"Cannot use Trino at {address.host}:{address.port}: {_cause(error)}"
            ) from None
        finally:
            # This ends a query whose rows were not all wanted.
            with suppress(Exception):
                cursor.cancel()

    with dbapi.connect(  # type: ignore[no-untyped-call]
        **address._asdict(),
        auth=_credentials(address),
        source="spanscore",
        timezone="UTC",
        request_timeout=_TIMEOUT_SECONDS,
    ) as connection:
        yield run


def _credentials(address: _Address) -> Any:
    """A collector's token is never among them."""
    from trino.auth import BasicAuthentication, JWTAuthentication

    password, token = os.environ.get("TRINO_PASSWORD"), os.environ.get("TRINO_TOKEN")
    if (password or token) and address.http_scheme != "https":
        raise InputError("TRINO_PASSWORD and TRINO_TOKEN are sent only over TLS. Use trinos://.")
    if password:
        return BasicAuthentication(address.user, password)
    return JWTAuthentication(token) if token else None


def _hint(error_name: str | None, message: str, sql: str) -> str:
    if error_name == "CATALOG_NOT_FOUND":
        return ". Add docker/trino/spanscore.properties to Trino, or name your catalog in --url."
    if error_name == "SCHEMA_NOT_FOUND":
        return ". Create it with `spanscore lake tables`."
    column = re.search(r"Column '(?:\w+\.)?(\w+)'", message)
    if error_name == "COLUMN_NOT_FOUND" and column and column[1] in COLUMNS:
        return ". If the views are from an older spanscore, run `spanscore lake tables` again."
    if error_name == "SYNTAX_ERROR" and "->>" in sql:
        return """\nIn Trino, a->>'key' is json_extract_scalar(a, '$["key"]')."""
    return ""


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return first_line(error)[:200]
