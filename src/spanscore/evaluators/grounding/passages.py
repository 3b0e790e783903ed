"""A reply that nearly repeats a sentence of a document, and changes what it says."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from spanscore.evaluators.findings import Finding
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.grounding.figures import contradiction
from spanscore.evaluators.models import Models, UnreadableText
from spanscore.evaluators.text.negation import is_negated
from spanscore.evaluators.text.sources import Source
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.text.values import agree, kind_of

_SHARED_WORDS = 2
_CONTRADICTS = 0.9
_MOST_CLAIMS = 20


def misplaced_figure(evidence: Evidence) -> Iterator[Finding]:
    """ "The Business plan costs $12", where $12 is the price of another plan."""
    for claim, line, tool in _restated(evidence):
        said, found = evidence.said[claim], Source(line).values
        is_alike = len(said) == len(found) == 1 and kind_of(said[0]) == (
            kind_of(found[0]) or "none"
        )
        if is_alike and not agree(said[0], found[0]) and not evidence.mentions(found[0]):
            yield contradiction(said[0].text, found[0].text, tool)


async def reversed_statement(evidence: Evidence, models: Models) -> AsyncIterator[Finding]:
    """One of the two sentences says no, and the model agrees that they contradict."""
    for claim, line, tool in _restated(evidence):
        if is_negated(claim) != is_negated(line):
            with suppress(UnreadableText):
                [(_, contradicted)] = await models.inference([(line, claim)])
                if contradicted > _CONTRADICTS:
                    yield contradiction(claim, line, tool)._replace(fault="contradicted_statement")


def _restated(evidence: Evidence) -> Iterator[tuple[str, str, str]]:
    """Each claim with the one sentence that has all but at most a quarter of its words."""
    lines = [
        (line, own, tool)
        for found, tool in evidence.found
        for line in found.lines
        if line.endswith(".") and (own := stems(line))
    ]
    for claim in evidence.claims[:_MOST_CLAIMS] if lines else ():
        said = stems(claim)
        shared = [len(said & own) for _, own, _ in lines]
        most = max(shared)
        if most >= max(_SHARED_WORDS, len(said) * 0.75) and shared.count(most) == 1:
            line, _, tool = lines[shared.index(most)]
            yield claim, line, tool
