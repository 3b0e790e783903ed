"""What sqlglot says about a piece of SQL. Imported on first use."""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from spanscore.evaluators.checks.common import verdict
from spanscore.evaluators.explanations import shorten, show
from spanscore.traces.outcomes import Outcome, Skipped

# sqlglot also parses bare expressions, and so takes "Hello there" for a column with an alias.
_STATEMENTS = (
    *(exp.Query, exp.Values, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Copy),
    *(exp.Create, exp.Alter, exp.Drop, exp.TruncateTable, exp.Grant, exp.Revoke),
    *(exp.Transaction, exp.Commit, exp.Rollback, exp.Pivot),
)
# These also open English sentences ("Use this", "Show me"), and count unless they are written so.
_COMMANDS = (exp.Use, exp.Set, exp.Show, exp.Describe, exp.Pragma, exp.Analyze, exp.Command)

# Its warning would put the scored text in the log; the outcome says the same.
logging.getLogger("sqlglot").addFilter(lambda record: "Falling back" not in record.getMessage())


def check_syntax(sql: str, dialect: str | None) -> Outcome:
    language = f"{dialect} SQL" if dialect else "SQL"
    try:
        parsed = sqlglot.parse(sql, read=dialect)
    except SqlglotError as error:
        return verdict(False, f"The output is not {language}: {_describe(error)}.")
    statements = [one for one in parsed if one and not isinstance(one, exp.Semicolon)]
    first_word = "".join(sql.split(maxsplit=1)[:1])
    allowed = _STATEMENTS if first_word.istitle() else _STATEMENTS + _COMMANDS
    if not statements or not all(isinstance(one, allowed) for one in statements):
        return verdict(False, f"Expected a {language} statement, got {show(sql)}.")
    for statement in statements:
        if isinstance(statement, exp.Command):
            return Skipped(f"The parser cannot check this {statement.name.upper()} statement.")
        for part in statement.find_all(exp.Select, exp.Update):
            if not part.expressions:
                return verdict(
                    False, f"The output is not {language}: {part.key.upper()} names no columns."
                )
    return verdict(True, f"The output is {language}.")


def is_ordered(sql: str, dialect: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    try:
        query = sqlglot.parse_one(sql, read=dialect)
    except SqlglotError:
        return "order by" in " ".join(sql.lower().rpartition(")")[2].split())
    return bool(query.args.get("order") or query.unnest().args.get("order"))


def _describe(error: SqlglotError) -> str:
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        cause = (
            str(first["description"]).partition(" but got <Token")[0].partition(" for <class")[0]
        )
        return f"{shorten(cause, 120)} at {show(first['highlight'])} on line {first['line']}"
    return shorten(str(error), 160)
