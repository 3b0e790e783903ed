"""Evaluators: plain functions whose parameter names pick fields of a `Case`."""

from typing import TYPE_CHECKING

from spanscore.evaluators.case import Case
from spanscore.evaluators.runner import run
from spanscore.traces.outcomes import Failed, Score, Skipped
from spanscore.util.lazy import on_first_use

if TYPE_CHECKING:
    from spanscore.evaluators.registry import builtin
else:
    __getattr__ = on_first_use(__name__, {"builtin": "spanscore.evaluators.registry"})

__all__ = ["Case", "Failed", "Score", "Skipped", "builtin", "run"]
