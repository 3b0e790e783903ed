"""Offline evaluation: run an agent on rows of data, score what it does, and compare runs."""

from spanscore.experiments.comparison import compare
from spanscore.experiments.evaluation import evaluate
from spanscore.experiments.results import Result

__all__ = ["Result", "compare", "evaluate"]
