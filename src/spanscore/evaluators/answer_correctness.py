"""Does the answer state the reference's facts?"""

import time
from typing import Any

import regex

from spanscore.evaluators.explanations import as_text, show
from spanscore.evaluators.facts.alignment import MOST_VALUES, Alignment
from spanscore.evaluators.facts.comparison import Finding, compare
from spanscore.evaluators.facts.markup import without_footnotes
from spanscore.evaluators.facts.passage import Passage
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.runner import Evaluator, ModelUnavailable
from spanscore.evaluators.text.sentences import is_english
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

LONGEST_TEXT = 100_000
_LONGEST_QUESTION = 4_000
_SECONDS = 3.0
_ENTAILED = 0.8
_MOST_INFERRED, _LONGEST_INFERRED = 4, 5_000
_REMARK = regex.compile(r"(?:^| )\((?=[^()]{0,80}\p{L})[^()]{1,80}\)")
# A contradicted reference keeps this much of its share, so that near misses rank above nonsense.
_AFTER_CONTRADICTION = 0.25


def answer_correctness(
    *, models: Models, threshold: float = 0.6, inference: bool = True
) -> Evaluator:
    """Passes an answer that states `threshold` of one reference's facts and contradicts none.

    With `inference`, the NLI model may find that an answer says a sentence in other words.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"threshold must be above 0 and at most 1, not {threshold}")

    async def evaluate(output: Any, target: Any, input: Any = None) -> Outcome:
        accepted = target if isinstance(target, list | tuple) else [target]
        references = [
            text for one in accepted if one is not None and (text := as_text(one).strip())
        ]
        text = without_media(as_text(output)).strip()
        if not references:
            return Skipped("The expected answer is empty.")
        if max(map(len, [text, *references])) > LONGEST_TEXT:
            return Skipped(f"The answer or its reference is over {LONGEST_TEXT:,} characters long.")
        if not text:
            explanation = f"Expected {show(references[0])}, but the answer is empty."
            return Score(0.0, False, explanation, with_reference=True, fault="missing_facts")

        answer = Passage(without_footnotes(text, references))
        question = Passage("" if input is None else as_text(input)[-_LONGEST_QUESTION:])
        deadline = time.thread_time() + _SECONDS
        findings, sentences = {}, []
        for reference in dict.fromkeys(form for text in references for form in _forms(text)):
            if time.thread_time() > deadline:
                return Failed(f"Comparing {len(references)} references took over {_SECONDS:g} s.")
            pair = Alignment(Passage(reference), answer, question)
            findings[reference] = (finding := compare(pair), pair.is_telling)
            if finding.uncertain and _may_be_reworded(pair):
                sentences.append(reference)
        telling = {text: finding for text, (finding, news) in findings.items() if news}
        candidates = telling or {text: finding for text, (finding, _) in findings.items()}
        best = max(candidates, key=lambda text: _score(candidates[text]))
        verdict = _verdict(candidates[best], best, len(references), threshold)
        if verdict.passed and len(Passage(best).values) > MOST_VALUES:
            return Skipped(f"The reference has over {MOST_VALUES} values, too many to compare.")
        if verdict.passed or not (inference and sentences):
            return verdict
        return await _second_opinion(models, verdict, text, sentences[:_MOST_INFERRED], threshold)

    return evaluate


def _may_be_reworded(pair: Alignment) -> bool:
    """The model is not trusted with values and codes, so those must be there to the letter."""
    exact = (term for term in pair.facts if term.value or term.code)
    texts = (pair.reference.text, pair.answer.text)
    return (
        pair.reference.is_sentence
        and all(pair.found[term] for term in exact)
        and all(len(text) <= _LONGEST_INFERRED and is_english(text) for text in texts)
    )


async def _second_opinion(
    models: Models, verdict: Score, answer: str, references: list[str], threshold: float
) -> Outcome:
    try:
        chances = await models.entailment([(answer, reference) for reference in references])
    except UnreadableText:
        return verdict
    except ModelUnavailable as error:
        return Skipped(f"The answer may say the same in other words. {error}", retry=True)
    chance, reference = max(zip(map(float, chances), references, strict=True))
    if chance < max(_ENTAILED, threshold):
        return verdict
    explanation = f"The answer says {show(reference, 120)} in other words."
    return Score(chance, True, explanation, with_reference=True, uncertain=True)


def _forms(reference: str) -> list[str]:
    """A remark in brackets is optional: `Mercury (planet)`."""
    return [form for form in (reference, _REMARK.sub("", reference).strip()) if form]


def _score(finding: Finding) -> float:
    return finding.stated * (_AFTER_CONTRADICTION if finding.contradicted else 1)


def _verdict(finding: Finding, reference: str, references: int, threshold: float) -> Score:
    passed = not finding.contradicted and finding.stated >= threshold
    expected = show(reference, 120)
    if not finding.fault:
        explanation = f"The answer states {expected}."
    elif passed:
        explanation = f"The answer states enough of {expected}, though it {finding.fault}."
    else:
        others = f" (the closest of {references} accepted answers)" if references > 1 else ""
        fault = finding.fault.replace(f" instead of {expected}", "").replace(expected, "it")
        explanation = f"Expected {expected}{others}, but the answer {fault}."
    return Score(
        _score(finding),
        passed,
        explanation,
        with_reference=True,
        uncertain=finding.uncertain,
        fault=None
        if passed
        else "contradicts_reference"
        if finding.contradicted
        else "missing_facts",
    )
