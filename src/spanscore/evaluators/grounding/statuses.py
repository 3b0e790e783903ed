"""Claims that contradict the status in a tool's result."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.grounding.claims import Claim, is_hypothetical
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.prose import clauses, is_negated, stem, stems
from spanscore.evaluators.values import words

# Words for one state, by state. A word may stand for several.
_STATES = {
    "pending": "pending|processing|being (?:processed|prepared|reviewed)|"
    "queued|waiting|in progress|under review|in review|on hold",
    "shipped": "shipped|dispatched|in transit|on (?:its|the) way|out for delivery",
    "delivered": "delivered|arrived",
    "cancelled": "cancell?ed|voided|terminated",
    "returned": "returned",
    "refunded": "refunded|reimbursed",
    "delayed": "delayed|late|postponed",
    "on time": "on time|on schedule",
    "lost": "lost",
    "approved": "approved|accepted|granted",
    "failed": "failed|denied|declined|rejected|refused|error|unsuccessful",
    "paid": "paid|settled",
    "unpaid": "unpaid|overdue|past due",
    "active": "active|enabled|valid",
    "inactive": "inactive|disabled|suspended|locked|blocked|expired|deactivated|frozen",
    "open": "open|unresolved",
    "closed": "closed|resolved",
    "done": "completed?|confirmed|booked|succeeded|success(?:ful)?|processed|issued|placed|"
    "scheduled|updated|created",
}
_IMPLIES = {
    "delivered": {"shipped"},
    "cancelled": {"inactive", "closed"},
    "done": {"approved", "paid", "closed", "active"},
    "pending": {"open"},
    "open": {"pending", "active"},
}
_ANY_STATE = "|".join(_STATES.values())
_STATE = re.compile(rf"\b(?:{_ANY_STATE})\b")
_ASSERTED = re.compile(
    r"(?:\b(?:is|are|was|were|has|have|got)(?:n't)?|'s|'ve|status:|"
    r"^(?:it|(?:your|the) \w+)(?= (?:shipped|arrived|failed|expired)\b))"
    rf"(?: (?:not|been|now|already|still|yet|just|\w+ly|marked as)){{0,3}} [\"']?({_ANY_STATE})\b"
)
_CAUSES = {"code", "error code", "reason", "decline code"}
# States that a tool named after them brings about.
_ACTIONS = {stem(state) for state in ("cancelled", "returned", "refunded", "approved", "closed")}


class Statuses:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @cached_property
    def _statuses(self) -> dict[str, str]:
        """Each state that a field holds, with the field in words."""
        found: dict[str, str] = {}
        for field in self._evidence.fields:
            if isinstance(field.value, str) and len(field.value) < 40:
                value = " ".join(words(field.value))
                is_status = {"status", "state", "error", ""} & {*words(field.key), field.key}
                if is_status or _STATE.fullmatch(value):
                    found |= dict.fromkeys(_states_told(value), str(field))
            failure = field.value is False and field.key.lower() in ("ok", "success")
            if failure or (field.value and field.key.lower() == "error"):
                found["failed"] = str(field)
        if not self._evidence.is_reading_matter:
            for report in self._evidence.prose:
                for match in _ASSERTED.finditer(report.lower()):
                    found |= dict.fromkeys(_states_told(match[0]), show(report))
        if self._evidence.errors and not (self._evidence.succeeded or self._evidence.fields):
            found["failed"] = f"the error {show(self._evidence.errors[0])}"
        return found

    @cached_property
    def _mentioned(self) -> set[str]:
        """The states that anything in the results bears out."""
        evidence = self._evidence
        keys = [field.key for field in evidence.fields if field.value]
        # A policy that speaks of deliveries does not say that this order was delivered.
        told = [text for text in evidence.reports if not is_negated(text)]
        # A code such as card_expired says why.
        codes = [" ".join(words(str(f.value))) for f in evidence.fields if f.key.lower() in _CAUSES]
        told += [text for text in codes if not is_negated(text)]
        states = set(self._statuses) | _states_in(" ".join(keys + told).lower())
        if "failed" not in self._statuses:
            acts = stems(" ".join(evidence.succeeded + keys))
            states |= {"done", *(state for state in _STATES if stem(state) in acts & _ACTIONS)}
        return states.union(*(_IMPLIES.get(state, ()) for state in states))

    def faults(self, claim: Claim) -> Iterator[str]:
        if not self._statuses:
            return
        held = listing(dict.fromkeys(self._statuses.values()), 3)
        for match in _ASSERTED.finditer(claim.text.lower()):
            said = _states_in(match[1])
            start = max(claim.text.rfind(mark, 0, match.start()) for mark in ",;") + 1
            lead = clauses(claim.text[start : match.end()])[-1]
            # Money that is "returned to your card" is no returned order.
            if is_hypothetical(lead) or claim.text[match.start(1) :].startswith("returned to you"):
                continue
            if is_negated(lead):
                if set(self._statuses) <= said:
                    yield f"it denies {show(match[1])}, but the result has {held}"
            elif not said & self._mentioned:
                yield f"it says {show(match[1])}, but the result has {held}"


def _states_told(text: str) -> set[str]:
    return {f"not {state}" if is_negated(text) else state for state in _states_in(text)}


def _states_in(text: str) -> set[str]:
    return {state for word in _STATE.findall(text) for state in _states_named(word)}


@cache
def _states_named(word: str) -> list[str]:
    return [state for state, names in _STATES.items() if re.fullmatch(names, word)]
