"""What `spanscore eval` can run: scripts, or a dataset with an agent."""

import ast
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from spanscore.cli.experiments.run import ReportOptions, RunSource, check_columns
from spanscore.config.file import load_settings
from spanscore.datasets import load_dataset, text_of
from spanscore.datasets.conversations import earlier_messages
from spanscore.evaluators.registry import BUILTINS
from spanscore.experiments import evaluate
from spanscore.experiments.defaults import default_evaluators
from spanscore.experiments.plan import plan
from spanscore.util.errors import InputError


class DatasetFlags(NamedTuple):
    agent: str | None
    evaluators: str | None
    columns: dict[str, str]
    sheet: str | None
    config: Path | None


def sources(path: Path, flags: DatasetFlags, reporting: ReportOptions) -> list[RunSource]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir() and path.suffix.lower() != ".py":
        return [RunSource(path, partial(_run_dataset, path, flags, reporting))]
    if flags.agent or flags.evaluators or flags.columns or flags.sheet:
        raise InputError(
            "--agent, --evaluators, --column and --sheet are for a dataset. "
            "A Python file names its own in evaluate()."
        )
    files = [path] if path.is_file() else sorted(filter(_calls_evaluate, path.glob("[!.]*.py")))
    if not files:
        raise InputError(f"No Python file in {path} calls evaluate().")
    return [RunSource(file, partial(_run_script, file.absolute())) for file in files]


def _calls_evaluate(file: Path) -> bool:
    """Others are the evaluations' helpers. One that cannot be parsed is run, to show why."""
    try:
        nodes = list(ast.walk(ast.parse(source := file.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return True
    imported = (node for node in nodes if isinstance(node, ast.alias) and node.name == "evaluate")
    names = {"evaluate", *(alias.asname for alias in imported if alias.asname)}
    called = (node.func for node in nodes if isinstance(node, ast.Call))
    is_called = any(getattr(f, "id", getattr(f, "attr", "")) in names for f in called)
    return is_called and b"spanscore" in source


def _run_script(file: Path) -> None:
    arguments, sys.argv = sys.argv, [str(file)]
    try:
        with _importing_from(file.parent):
            runpy.run_path(str(file), run_name="__main__")
    finally:
        sys.argv = arguments


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """That folder first, as under `python`, and then the working folder."""
    added = [str(folder), str(Path.cwd())]
    sys.path[:0] = added
    try:
        yield
    finally:
        for entry in added:
            with suppress(ValueError):
                sys.path.remove(entry)


def _run_dataset(path: Path, flags: DatasetFlags, reporting: ReportOptions) -> None:
    if not flags.agent:
        raise InputError(f"Name the function that answers {path}, with --agent module:function.")
    rows = list(map(_asked, load_dataset(path, columns=flags.columns, sheet=flags.sheet)))
    check_columns(reporting.by, (row["metadata"] for row in rows))
    gated = list(reporting.gate.minimums) if reporting.gate else []
    names = _evaluators(rows, flags, gated)
    if reporting.gate and not any(":" in name for name in names):
        # A user's function may return scores of other names.
        reporting.gate.check_names(names)
    with _importing_from(Path.cwd()):
        evaluate(rows, _agent(flags.agent), names)


def _asked(row: dict[str, Any]) -> dict[str, Any]:
    """The agent gets a question as text, and the rest of a chat as its `messages`."""
    if "turns" in row:
        return row | {"turns": list(map(_asked, row["turns"]))}
    if (question := text_of(row["data"], "question")) is None:
        return row
    earlier = earlier_messages(row)
    return row | {"data": question} | ({"messages": earlier} if earlier else {})


def _evaluators(rows: list[dict[str, Any]], flags: DatasetFlags, gated: list[str]) -> list[str]:
    """Those of the configuration always run."""
    configured = [score.name for score in load_settings(flags.config, "none").score]
    if flags.evaluators is None:
        chosen = [*default_evaluators(plan(rows, 1)), *(n for n in gated if n in BUILTINS)]
    else:
        listed = filter(None, re.split(r"[,\s]+", flags.evaluators))
        chosen = [n if ":" in n or n in configured else n.lower() for n in listed]
    names = [name for name in dict.fromkeys([*chosen, *configured]) if name != "none"]
    if not names:
        raise InputError("No evaluator is left to run. Name one with --evaluators.")
    return names


def _agent(reference: str) -> Callable[[Any], Any]:
    where, _, function = reference.rpartition(":")
    if not where or not function:
        raise InputError(f"--agent takes module:function, as in shop:answer, not {reference!r}.")
    if where.endswith(".py"):
        sys.path.insert(0, str(Path(where).absolute().parent))
        where = Path(where).stem
    try:
        found = reduce(getattr, function.split("."), import_module(where))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {reference}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise InputError(f"{reference} is not a function.")
    return found
