"""Generated Python compiles, and runs."""

import ast
import warnings
from typing import Any

import regex

from spanscore.evaluators.checks.common import code_blocks, require_positive, verdict
from spanscore.evaluators.checks.processes import Finished, require_posix, run_script
from spanscore.evaluators.explanations import as_text, shorten, show
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.outcomes import Outcome, Skipped

LONGEST_CODE = 500_000
_TRACEBACK_LINE = regex.compile(r'main\.py", line ([0-9]+)')


def python_compiles() -> Evaluator:
    """The output is Python that this interpreter compiles. Nothing is run."""

    def evaluate(output: Any) -> Outcome:
        return _compile_fault(_code(output)) or verdict(True, "The code compiles.")

    return evaluate


def python_runs(
    *,
    allow_execution: bool = False,
    timeout: float = 5.0,
    memory_mb: int = 512,
    output_kb: int = 1024,
) -> Evaluator:
    """The output is Python that exits with status 0. It runs with all the user's rights."""
    if allow_execution is not True:
        raise ValueError(
            "python_runs executes generated code with your rights, files and network. "
            "Pass allow_execution=True to accept that, preferably inside a container"
        )
    require_posix("python_runs")
    require_positive(timeout=timeout, memory_mb=memory_mb, output_kb=output_kb)

    def evaluate(output: Any) -> Outcome:
        code = _code(output)
        if fault := _compile_fault(code):
            return fault
        run = run_script(code, seconds=timeout, memory_mb=memory_mb, output_bytes=output_kb * 1024)
        if run.wrote_too_much:
            return verdict(False, f"The code printed more than {output_kb} KB.")
        if run.status is None:
            return verdict(False, f"The code was still running after {timeout:g} s.")
        if run.status:
            return verdict(False, f"The code {_failure(run, memory_mb)}.")
        return verdict(
            True, f"The code ran, and printed {show(run.stdout) if run.stdout else 'nothing'}."
        )

    return evaluate


def _code(output: Any) -> str:
    return "\n".join(code_blocks(as_text(output), "python", "py"))


def _compile_fault(code: str) -> Outcome | None:
    if len(code) > LONGEST_CODE:
        return Skipped(f"The code is over {LONGEST_CODE:,} characters long.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
            compile(tree, "<output>", "exec", dont_inherit=True)
    except SyntaxError as error:
        place = f" on line {error.lineno}" if error.lineno else ""
        source = f", in {show(error.text)}" if error.text else ""
        return verdict(False, f"The code does not compile: {error.msg}{place}{source}.")
    except (ValueError, RecursionError, MemoryError) as error:
        return verdict(False, f"The code does not compile: {error or 'it is nested too deeply'}.")
    if all(map(_is_prose, tree.body)):
        return verdict(False, f"Expected Python code, got {show(code)}.")
    return None


def _is_prose(statement: ast.stmt) -> bool:
    """`Sorry`, `Answer: 42` and `That is not possible` all compile, and do nothing."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    return isinstance(statement, ast.Expr) and not any(
        isinstance(node, ast.Call | ast.BinOp | ast.Lambda | ast.Subscript | ast.comprehension)
        for node in ast.walk(statement)
    )


def _failure(run: Finished, memory_mb: int) -> str:
    last = run.stderr.strip().rpartition("\n")[2]
    if "MemoryError" in last:
        return f"needed more than {memory_mb} MB of memory"
    if lines := _TRACEBACK_LINE.findall(run.stderr):
        return f"failed on line {lines[-1]}: {shorten(last, 200)}"
    if run.status and run.status < 0:
        return f"was ended by signal {-run.status}"
    return f"exited with status {run.status}" + (f": {shorten(last, 200)}" if last else "")
