"""A question for the judge, with the value of each answer that it may give."""

import re
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from spanscore.evaluators.case import Scope
from spanscore.evaluators.judge.fields import PLACEHOLDERS
from spanscore.evaluators.judge.verdicts import canonical
from spanscore.util.text import decode_text

_FOLDER = Path(__file__).parent / "rubrics"
RUBRICS = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))

# Braces around quotes or other braces are JSON in the prompt, not a placeholder.
PLACEHOLDER = re.compile(r"\{\{ *([^{}\"\s](?:[^{}\"\n]*[^{}\"\s])?) *\}\}")


class RubricLabel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    score: float
    description: str = ""


class Example(BaseModel):
    """A worked case: a verdict, and values for some of the prompt's placeholders."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    label: str
    explanation: str = ""
    # Where an exported example came from. The judge is not told.
    trace_id: str | None = Field(default=None, exclude=True)

    @property
    def values(self) -> dict[str, Any]:
        return self.model_extra or {}


class Rubric(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    prompt: str
    labels: dict[str, RubricLabel]
    on: Scope | None = None
    threshold: float | None = None
    # Placeholders that may be unknown. Any other that is unknown skips the case.
    optional: tuple[str, ...] = ()
    # The reason to skip a case, by the placeholder that is empty.
    skip_if_empty: dict[str, str] = {}
    examples: tuple[Example, ...] = ()

    @field_validator("labels", mode="before")
    @classmethod
    def _expand(cls, labels: Any) -> Any:
        if not isinstance(labels, dict):
            return labels
        return {
            str(name): value if isinstance(value, dict) else {"score": value}
            for name, value in labels.items()
        }

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.placeholders:
            raise ValueError("the prompt shows the judge nothing: add a placeholder, as {{output}}")
        for name in self.placeholders:
            if name not in PLACEHOLDERS:
                known = ", ".join(sorted(PLACEHOLDERS))
                raise ValueError(f"the placeholder {{{{{name}}}}} is not one of: {known}")
        shown = [name for example in self.examples for name in example.values]
        for name in (*self.optional, *self.skip_if_empty, *shown):
            if name not in self.placeholders:
                raise ValueError(f"{name!r} is not a placeholder of the prompt")
        for example in self.examples:
            if example.label not in self.labels:
                raise ValueError(f"an example's label, {example.label!r}, is not among the labels")
        if len({canonical(name) for name in self.labels} - {""}) < len(self.labels):
            raise ValueError("labels must not be blank, or differ only in case or punctuation")
        if len({label.score for label in self.labels.values()}) < 2:
            raise ValueError("labels need at least two values, as { polite = 1, rude = 0 }")
        low, high = self.range
        if not low <= self.pass_mark <= high:
            raise ValueError(f"threshold must be within the labels' range, {low:g} to {high:g}")
        return self

    @property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(PLACEHOLDER.findall(self.prompt)))

    @property
    def per_document(self) -> bool:
        return "document" in self.placeholders

    @property
    def range(self) -> tuple[float, float]:
        scores = [label.score for label in self.labels.values()]
        return min(scores), max(scores)

    @property
    def pass_mark(self) -> float:
        """The least score that passes. Rounded, so that 0.3 is the middle of 0.2 and 0.4."""
        return round(sum(self.range) / 2, 12) if self.threshold is None else self.threshold

    def passes(self, label: str) -> bool:
        return self.labels[label].score >= self.pass_mark


def choose_rubric(
    rubric: str | None = None,
    prompt: str | None = None,
    labels: dict[str, float] | None = None,
    examples: list[dict[str, Any]] | str | None = None,
    threshold: float | None = None,
) -> Rubric:
    """From the options of a judge's `[[score]]` table."""
    if (rubric is None) == (prompt is None):
        raise ValueError("give the judge either a rubric or a prompt")
    if rubric is None:
        if labels is None:
            raise ValueError("a prompt needs labels, as labels = { polite = 1, rude = 0 }")
        table: dict[str, Any] = {"prompt": prompt, "labels": labels}
    elif labels is not None:
        raise ValueError(
            f"the rubric {rubric!r} has its own labels; set threshold, or copy its file"
        )
    else:
        table = read_rubric(rubric)
    if threshold is not None:
        table["threshold"] = threshold
    added = _read_examples(examples) if isinstance(examples, str) else examples or []
    own = table.pop("examples", [])
    if isinstance(own, list):
        bare = parse_rubric(table, rubric)
        own = [_fitted(example, bare) for example in (*own, *added)]
    return parse_rubric(table | {"examples": own}, rubric)


def read_rubric(name: str) -> dict[str, Any]:
    """The table in a built-in rubric's file, or in the user's own."""
    path = _FOLDER / f"{name}.toml" if name in RUBRICS else Path(name)
    missing = f"is neither a file nor one of: {', '.join(RUBRICS)}"
    return _read(path, f"the rubric {name!r}", missing)


def parse_rubric(table: dict[str, Any], source: str | None) -> Rubric:
    try:
        return Rubric.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = [f"rubric {source!r}" if source else "", ".".join(map(str, first["loc"]))]
        message = first["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join(filter(None, [*where, message]))) from None


def _read(path: Path, what: str, missing: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.expanduser().read_bytes()))
    except FileNotFoundError:
        raise ValueError(f"{what} {missing}") from None
    except (OSError, ValueError) as error:
        raise ValueError(f"{what} cannot be read: {error}") from None


def _read_examples(name: str) -> list[Any]:
    what = f"the file of examples {name!r}"
    table = _read(Path(name), what, f"is not in {Path.cwd()}")
    examples = table.pop("examples", [])
    if table or not isinstance(examples, list):
        raise ValueError(f"{what} must hold only [[examples]] tables")
    return examples


def _fitted(example: Any, rubric: Rubric) -> Any:
    """An exported example has every field and says `passed`, so that it suits any prompt."""
    if not isinstance(example, dict) or not isinstance(passed := example.get("passed"), bool):
        return example
    unused = PLACEHOLDERS - {*rubric.placeholders} | {"passed"}
    fitted = {key: value for key, value in example.items() if key not in unused}
    if fitted.keys().isdisjoint(rubric.placeholders):
        raise ValueError(f"an example has no value for {{{{{rubric.placeholders[0]}}}}}")
    ranked = sorted(rubric.labels, key=lambda name: rubric.labels[name].score, reverse=passed)
    same = (name for name in ranked if canonical(name) == canonical(str(example.get("label"))))
    label = next(same, ranked[0])
    return fitted | {"label": label if rubric.passes(label) is passed else ranked[0]}
