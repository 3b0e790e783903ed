"""What offline runs found, and how two of them differ."""

from spanscore.comparisons.pairs import Comparison, compare_runs
from spanscore.comparisons.records import load_run
from spanscore.comparisons.runs import Row, Run, Summary

__all__ = ["Comparison", "Row", "Run", "Summary", "compare_runs", "load_run"]
