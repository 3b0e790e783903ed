"""How close an answer is to a reference in meaning: the cosine of their embeddings."""

from typing import Any

from spanscore.evaluators.case import FIELDS, Case
from spanscore.evaluators.explanations import as_text, show
from spanscore.evaluators.models import Models, UnreadableText, unless_unreadable
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.runner import Evaluator, missing
from spanscore.traces.model import Document, Message
from spanscore.traces.outcomes import Outcome, Score, Skipped

CLOSE_CALL = 0.05


def answer_similarity(
    *, models: Models, threshold: float = 0.7, source: str = "output", reference: str = "target"
) -> Evaluator:
    """`source` and `reference` each name a field of a case, or else an attribute of the span."""
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, not {threshold}")
    for option, name in (("source", source), ("reference", reference)):
        if not name or name in ("span", "trace"):
            raise ValueError(f"{option} must name a field that holds text, or a span attribute")
    if source == reference:
        raise ValueError(f"source and reference are both {source!r}, which would always score 1")

    async def evaluate(case: Case) -> Outcome:
        expected, given = _read(case, reference), _read(case, source)
        for name, value in ((reference, expected), (source, given)):
            if value is None and name in FIELDS:
                return missing(case, name)
            if value is None:
                return Skipped(f"The span has no attribute {name!r} to compare.")
        references = [text for text in _texts(expected) if text]
        answer = "\n".join(_texts(given)).strip()
        if not references:
            return Skipped("The reference holds no text, so there is nothing to compare with.")
        if not answer:
            said = f"Expected an answer like {show(references[0])}, but it holds no text."
            return Score(0.0, False, said, with_reference=True, fault="dissimilar")
        try:
            cosine, closest = await _closest(models, answer, references)
        except UnreadableText as error:
            return Skipped(str(error))
        passed = cosine >= threshold
        which = f", the closest of {len(references)} references" if len(references) > 1 else ""
        return Score(
            min(1.0, max(0.0, cosine)),
            passed,
            f"{show(answer)} has a cosine of {cosine:.3f} with {show(closest)}{which}; "
            f"{threshold:g} {'passes' if passed else 'was expected'}.",
            with_reference=True,
            uncertain=cosine < 1 and abs(cosine - threshold) < CLOSE_CALL,
            fault=None if passed else "dissimilar",
        )

    return evaluate


async def _closest(models: Models, answer: str, references: list[str]) -> tuple[float, str]:
    texts = [answer, *references]
    own, *others = await unless_unreadable(models.embed([text]) for text in texts)
    if isinstance(own, UnreadableText):
        raise own
    # Rounding takes off float32's noise, so that vectors of one direction give exactly 1.
    cosines = [
        (round(float(own[0].astype(float) @ other[0]), 6), text)
        for other, text in zip(others, references, strict=True)
        if not isinstance(other, UnreadableText)
    ]
    if not cosines:
        raise UnreadableText(str(others[0]))
    return max(cosines)


def _read(case: Case, name: str) -> Any:
    if name in FIELDS:
        return getattr(case, name)
    return case.span.attributes.get(name) if case.span else None


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [without_media(_text(item)).strip() for item in items if item is not None]


def _text(item: Any) -> str:
    if isinstance(item, Document):
        return item.content or ""
    return item.text if isinstance(item, Message) else as_text(item)
