"""Text as a part of SQL, where no parameter can stand. DuckDB and Trino quote alike."""


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
