"""A language model as judge, on any OpenAI-compatible server."""

from spanscore.evaluators.judge.cascades import RUBRIC_FOR, cascade
from spanscore.evaluators.judge.client import Judge
from spanscore.evaluators.judge.evaluator import judge
from spanscore.evaluators.judge.rubric import RUBRICS
from spanscore.evaluators.judge.settings import JudgeSettings

__all__ = ["RUBRICS", "RUBRIC_FOR", "Judge", "JudgeSettings", "cascade", "judge"]
