"""Offline evaluation: run an agent on rows of data, and score what it returns."""

from spanscore.experiments.evaluation import evaluate
from spanscore.experiments.results import Result

__all__ = ["Result", "evaluate"]
