"""Claims that give a thing another value than the evidence gives it."""

import re
from collections.abc import Iterator

from spanscore.evaluators.explanations import show
from spanscore.evaluators.grounding.claims import Claim
from spanscore.evaluators.grounding.evidence import Evidence, values_in
from spanscore.evaluators.prose import stem, stems
from spanscore.evaluators.values import Quantity, word_set

MOST_PASSAGES = 500

_ATTRIBUTE = re.compile(r"^(?:the|your|its) ([a-z ]{2,40}) is ([a-z]+)\.?$", re.IGNORECASE)
# These say something about a value, and are not one.
_REMARK = re.compile(r".*(?:ed|ing|ble)|(?:in)?(?:correct|valid)")
_REMARKS = word_set("fine good okay ready set right wrong unknown here below there")


class Mixups:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def faults(self, claim: Claim) -> Iterator[str]:
        yield from self._borrowed_amounts(claim)
        yield from self._other_word(claim)

    def _borrowed_amounts(self, claim: Claim) -> Iterator[str]:
        """One plan's price given for another: the sentence that fits best has a different one."""
        said = _with_units(claim.text)
        topic = {word for word in claim.stems if word.isalpha()}
        if len(said) != 1 or len(topic) < 2 or not self._evidence.prose:
            return
        passages, rivals = self._evidence.passages[:MOST_PASSAGES], []
        for passage in (each for each in passages if topic <= each.stems):
            amounts = _with_units(passage.text)
            if any(map(said[0].agrees, amounts)):
                return
            if any(each.unit == said[0].unit for each in amounts):
                rivals.append(passage)
        elsewhere = (amount for each in passages for amount in _with_units(each.text))
        if rivals and any(map(said[0].agrees, elsewhere)):
            yield f"the evidence says {show(rivals[0].text, 120)}"

    def _other_word(self, claim: Claim) -> Iterator[str]:
        """`The colour is blue`, where a field of that name holds another word."""
        match = _ATTRIBUTE.match(claim.text)
        word = match[2].lower() if match else ""
        if not match or word in _REMARKS or _REMARK.fullmatch(word):
            return
        key = stem(match[1].lower().split()[-1])
        if key != stem("status") and stems(word) - self._evidence.stems:
            for field in self._evidence.fields:
                if (
                    isinstance(field.value, str)
                    and field.value.isalpha()
                    and stems(field.key) == {key}
                ):
                    yield f"the result has {field}"


def _with_units(text: str) -> list[Quantity]:
    return [value for value in values_in(text) if isinstance(value, Quantity) and value.unit]
