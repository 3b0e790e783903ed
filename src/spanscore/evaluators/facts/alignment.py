"""Where an answer has each of a reference's terms."""

from collections.abc import Iterator

from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.facts import amounts, lexicon
from spanscore.evaluators.facts.passage import MOST_MATCHES, Passage
from spanscore.evaluators.facts.terms import Term

# Each value is compared with every other, so a long reference has only its first ones checked.
MOST_VALUES = 40


class Alignment:
    def __init__(self, reference: Passage, answer: Passage, question: Passage) -> None:
        self.reference, self.answer, self.question = reference, answer, question
        unchecked = set(reference.values[MOST_VALUES:])
        self.terms = [term for term in reference.terms if term not in unchecked]
        self.found = {term: find(term, answer) for term in self.terms}
        for short, long in _abbreviations(reference, answer):
            self.found[short] += long
        for short, long in _abbreviations(answer, reference):
            for term in long:
                self.found[term].append(short)
        self._used = {said for matches in self.found.values() for said in matches}
        # Repeating the question earns nothing.
        self.news = [term for term in self.terms if not find(term, question)]
        self.facts = self.news or self.terms
        self.missing = [term for term in self.facts if not self.found[term]]

    @property
    def is_telling(self) -> bool:
        """Any answer that restates the question matches a reference that the question holds."""
        return bool(self.news) or not self.terms or self._used.issuperset(self.answer.terms)

    def is_new(self, said: Term) -> bool:
        """Whether a term of the answer comes from neither the reference nor the question."""
        return said not in self._used and not find(said, self.question)

    def quote(self, terms: list[Term]) -> str:
        """Terms of the reference, with neighbours quoted together."""
        runs: list[list[Term]] = []
        for term in terms:
            if runs and term.joined and runs[-1][-1].position == term.position - 1:
                runs[-1].append(term)
            else:
                runs.append([term])
        return listing(show(self.reference.quote(run[0], run[-1])) for run in runs)


def find(term: Term, passage: Passage) -> list[Term]:
    if term.value:
        return [other for other in passage.values if amounts.states(other, term)][:MOST_MATCHES]
    return passage.find(term)


def _abbreviations(one: Passage, other: Passage) -> Iterator[tuple[Term, list[Term]]]:
    """`US` in one passage with `United States` in the other."""
    if one.acronyms:
        initials = "".join(term.word[0] if term.capital else " " for term in other.terms)
        for short in one.acronyms[:MOST_MATCHES]:
            for letters in {short.word, lexicon.SAME_NAME.get(short.word, short.word)}:
                if (at := initials.find(letters)) >= 0:
                    yield short, other.terms[at : at + len(letters)]
