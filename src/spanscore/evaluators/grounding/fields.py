"""A reply that names a field of a record, and gives it another value than the record has."""

from collections.abc import Iterator

from spanscore.evaluators.findings import Finding
from spanscore.evaluators.grounding.evidence import SMALL, Evidence
from spanscore.evaluators.grounding.figures import contradiction
from spanscore.evaluators.grounding.states import single_valued
from spanscore.evaluators.text.quantities import Quantity
from spanscore.evaluators.text.sources import Field
from spanscore.evaluators.text.stems import stems


def swapped_field(evidence: Evidence) -> Iterator[Finding]:
    """The user asked for the deposit, and the reply gives the rent's figure as the deposit."""
    fields = [(f, tool) for f, tool in single_valued(evidence) if (f.number or 0) > SMALL]
    for claim, said in (
        (c, evidence.said[c][0]) for c in evidence.claims if len(evidence.said[c]) == 1
    ):
        asked = stems(claim) & evidence.turn.request.stems
        given = [f for f, _ in fields if isinstance(said, Quantity) and f.number == said.value]
        named = [(f, tool) for f, tool in fields if stems(f.name) and stems(f.name) <= asked]
        if len(given) == len(named) == 1 and not stems(given[0].name) & evidence.reply.stems:
            field, tool = named[0]
            if (
                not _is_given(field, evidence)
                and given[0].number not in evidence.turn.request.digits
            ):
                yield contradiction(said.text, f"{field.name}: {field.value}", tool)


def _is_given(field: Field, evidence: Evidence) -> bool:
    """As it stands, rounded, or in hundredths."""
    said = [float(each.value) for each in evidence.reply.quantities]
    number = field.number or 0
    forms = (number, number / 100, number * 100)
    return number in evidence.reply.digits or any(
        abs(abs(s) - form) <= form / 50 for s in said for form in forms
    )
