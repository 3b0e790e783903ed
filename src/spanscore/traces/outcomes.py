"""What an evaluator can conclude: a score, a reason for none, or its own failure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Source = Literal["code", "llm", "human"]


class DocumentVerdict(NamedTuple):
    relevance: float
    relevant: bool


class Usage(NamedTuple):
    """What a verdict cost. `cost` is in US dollars, and None where the price is unknown."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Score:
    """A verdict. Higher is better; `explanation` says what was expected and what happened."""

    score: float
    passed: bool
    explanation: str = ""
    label: str | None = None
    with_reference: bool = False
    source: Source = "code"
    # Figures beside the score, such as nDCG.
    metrics: Mapping[str, float] = field(default_factory=dict)
    # One for each retrieved document, in rank order; None where it could not be judged.
    documents: Sequence[DocumentVerdict | None] = ()
    usage: Usage | None = None
    # A close call, or little could be checked. A cascade hands it to the judge.
    uncertain: bool = False
    # Reached without its model, and to be scored again when the model is available.
    retry: bool = False
    # A short, stable code for the kind of fault, and the tool or `tool.parameter` concerned.
    fault: str | None = None
    subject: str | None = None


@dataclass(frozen=True, slots=True)
class Skipped:
    """There was nothing to score. `reason` says why, and how to fix it."""

    reason: str
    source: Source = "code"
    uncertain: bool = False
    retry: bool = False


@dataclass(frozen=True, slots=True)
class Failed:
    """The evaluator broke. This says nothing about the agent."""

    error: str
    source: Source = "code"
    usage: Usage | None = None
    # The cause should pass, so a collector tries again later.
    retry: bool = False


Outcome = Score | Skipped | Failed
