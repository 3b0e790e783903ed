"""The statements in an answer, without its courtesies, questions and formatting."""

import re
from dataclasses import dataclass

from spanscore.evaluators.prose import sentences, stems

_SOURCE = r"(?:passages?|documents?|sources?|contexts?|excerpts?|articles?|search results?)"
_NUMBERS = r"\d{1,2}(?:(?:, and |, | and | & |-)\d{1,2}){0,9}\b"
_CODE = re.compile(r"```.*?(?:```|$)", re.DOTALL)
_LAYOUT = re.compile(
    r"^[ \t]{0,12}#{1,6} .*$|^[ \t]{0,12}(?:[-*•>] +)?(?:\*\*)?(?:\d{1,2}[.)](?=\s))?|\*\*|__|`"
    r"| ?\[\^?\d{1,2}\]|\b(?:step|option) \d{1,2}\b|\((?:e\.g\.|for example|such as)[^)]{0,200}\)"
    rf"|\b{_SOURCE} #?{_NUMBERS}|\b(?:based on|according to) (?:the |our |my )?"
    rf"(?:(?:given|provided|available|retrieved) )?(?:{_SOURCE}|information|records)"
    rf"(?: {_NUMBERS})?(?: provided| given)?,?",
    re.IGNORECASE | re.MULTILINE,
)
_I_AM = r"(?:i|we)(?:'m| am|'re| are)"
_I_WILL = r"(?:i|we)(?:'ll| will|'d| would| can| could| shall)"
# These cover their own clause only: "Sorry, your order was cancelled" still claims something.
_COURTESY = re.compile(
    r"(?:(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|luck|question)|goodbye|"
    r"bye|thanks?|many thanks|welcome|you're (?:very |most )?welcome|you are welcome|my pleasure|"
    r"no (?:problem|worries)|(?:my |our )?apologies|sorry|have an? \w+|enjoy|take care|"
    r"safe travels|(?:best|kind|warm) (?:regards|wishes)|"
    r"(?:that's a )?(?:great|good) (?:news|question|choice)|"
    r"cheers|sincerely|regards|happy (?:\w+ing|holidays)|you(?:'re| are| should be) all set|"
    r"(?:that|this) (?:sounds|must be) \w+|(?:happy|glad) to|hope (?:this|that|you)|don't worry|"
    rf"{_I_AM} (?:\w+ )?(?:sorry|afraid|glad|happy|here to|pleased)|"
    r"(?:i|we) (?:\w+ )?(?:apologi[sz]e|understand|appreciate|hope|wish you|regret))\b"
    r"(?:(?! but | that )[^,;:—!])*"
    r"|(?:sure(?: thing)?|of course|certainly|absolutely|ok(?:ay)?|alright|great|perfect|got it|"
    r"understood|unfortunately|however|yes|no|well|definitely|all set|done)(?=\s*(?:[,.!:—]|$))"
    r"|(?:yeah?|yep|nope|oh|(?:i|we) (?:know|heard|read|see|found|can (?:see|confirm)))\b"
    r"(?! no\b)|it (?:looks like|seems|appears)\b"
    r"|(?:according to|based on|as per|as stated in|looking at) (?:our|the|your) [a-z ]{1,40},"
    r"|i(?:'ve| have)? (?:checked|looked (?:up|into|at)|searched) [a-z ]{1,40}(?:[:.]|,? and\b))"
    r"(?:[\s,;:—.!]|\b(?:but|that)\b)*",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    rf"\b(?:(?:i|we) (?:\w+ )?(?:can't|cannot|can not|couldn't|could not|won't|don't (?:have|know|"
    r"see)|do not (?:have|know|see)|didn't find|did not find|wasn't able|found no|"
    r"have no (?:way|access|record|idea))"
    rf"|(?:{_I_AM}|i was) (?:\w+ )?(?:unable|not able|not sure|not allowed|not permitted)"
    r"|(?:unable|not possible) to (?:answer|help|assist|find|determine|provide)"
    r"|(?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)"
    r"|(?:do|does|did)(?: not|n't) (?:\w+ )?"
    r"(?:mention|specify|say|explain|(?:provide|contain) (?:\w+ )?information))\b",
    re.IGNORECASE,
)
_OFFER = re.compile(
    rf"\b(?:let (?:me|us)|let's|feel free|please|(?:don't|do not) hesitate|one moment|"
    rf"if you(?:'d| would)? (?:need|have (?:any|more|other|further)|like|want|wish|prefer)|"
    rf"{_I_WILL} (?:\w+ ){{0,3}}(?:help|assist|check|look|need|transfer|connect|escalate|proceed|"
    r"get back|find out|recommend|suggest)|(?:i|we) (?:recommend|suggest)|"
    r"(?:contact|reach out to) (?:us|our|support|customer))\b",
    re.IGNORECASE,
)
_ASKING = (
    r"(?:who|what|when|where|which|why|how|is|are|was|do|does|did|can|could|would|shall|have)\b"
)
_ASKS = re.compile(rf"(?:{_ASKING}|to |for |just )", re.IGNORECASE)
# "It has shipped, is there anything else?"
_TAG_QUESTION = re.compile(rf"[,;—] ?(?:so |but |and )?{_ASKING}")
_LEAD_IN = re.compile(r"\bhere(?:'s| is| are)\b|\bas follows\b|\bthe following\b", re.IGNORECASE)
_FILLERS = stems(
    "actually apparently basically definitely really simply usually generally typically "
    "additionally furthermore finally overall therefore called known something many"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|once|when|unless|until|after|before|whether|as soon as|will|would|should|may|might|"
    r"must|only)\b|'ll\b",
    re.IGNORECASE,
)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    stems: frozenset[str]
    # An offer or a lead-in, whose wording needs no source although its figures do.
    figures_only: bool


def find_claims(answer: str) -> list[Claim]:
    claims = []
    for sentence in sentences(
        _LAYOUT.sub("", _CODE.sub("\n", answer.replace("’", "'").replace(" n't", "n't")))
    ):
        if sentence.rstrip("\"')! ").endswith(("?", "？")):
            tag = None if _ASKS.match(sentence) else _TAG_QUESTION.search(sentence)
            sentence = (
                sentence[: tag.start()]
                if tag and not is_hypothetical(sentence[: tag.start()])
                else ""
            )
        while courtesy := _COURTESY.match(sentence):
            sentence = sentence[courtesy.end() :]
        if refusal := _REFUSAL.search(sentence):
            before = sentence[: refusal.start()].rpartition(" but ")[0]
            sentence = f"{before} {sentence[refusal.end() :].partition(' but ')[2]}"
        if _LETTER_OR_DIGIT.search(sentence):
            aside = sentence.endswith(":") or _OFFER.search(sentence) or _LEAD_IN.search(sentence)
            claims.append(
                Claim(sentence.strip(), frozenset(stems(sentence) - _FILLERS), bool(aside))
            )
    return claims


def is_hypothetical(clause: str) -> bool:
    return _HYPOTHETICAL.search(clause) is not None
