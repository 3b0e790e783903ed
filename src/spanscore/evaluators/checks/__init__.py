"""Checks that need no model. Each factory takes options and returns an evaluator."""

from spanscore.evaluators.checks.json_text import valid_json
from spanscore.evaluators.checks.python import python_compiles, python_runs
from spanscore.evaluators.checks.sql import sql_parses, sql_result
from spanscore.evaluators.checks.text import contains, exact_match, length, not_contains, regex

__all__ = [
    "contains",
    "exact_match",
    "length",
    "not_contains",
    "python_compiles",
    "python_runs",
    "regex",
    "sql_parses",
    "sql_result",
    "valid_json",
]
