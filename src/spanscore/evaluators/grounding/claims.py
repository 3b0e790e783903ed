"""The statements in an answer, without its courtesies, questions and formatting."""

import re
from dataclasses import dataclass
from typing import NamedTuple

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
    r"understood|unfortunately|however|yes|no|well|definitely|all set|done|exactly|indeed|"
    r"(?:that(?:'s| is)|you(?:'re| are)) (?:true|right|correct))(?=\s*(?:[,.!:—]|$))"
    r"|(?:yeah?|yep|nope|oh|(?:i|we) (?:know|heard|read|see|found|can (?:see|confirm)))\b"
    r"(?! no\b)|it (?:looks like|seems|appears)\b"
    r"|(?:according to|based on|as per|as stated in|looking at) (?:our|the|your) [a-z ]{1,40},"
    r"|i(?:'ve| have)? (?:checked|looked (?:up|into|at)|searched) [a-z ]{1,40}(?:[:.]|,? and\b))"
    r"(?:[\s,;:—.!]|\b(?:but|that)\b)*",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    rf"\b(?:(?:i|we) (?:\w+ )?(?:can't|cannot|can not|couldn't|could not|won't|don't (?:have|know|"
    r"see|remember|recall)|do not (?:have|know|see)|didn't find|did not find|wasn't able|found no|"
    r"have no (?:way|access|record|idea))"
    rf"|(?:{_I_AM}|i was) (?:\w+ )?(?:unable|not able|not sure|not allowed|not permitted)"
    r"|(?:unable|not possible) to (?:answer|help|assist|find|determine|provide)"
    r"|(?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)"
    rf"|{_SOURCE} (?:\w+ )?(?:do|does|did)(?: not|n't)|none of the (?:\w+ )?{_SOURCE}"
    r"|not (?:\w+ly )?(?:mentioned|specified|stated)|(?:do|does|did)(?: not|n't) (?:\w+ )?"
    r"(?:mention|specify|say|explain|(?:provide|contain|offer|give) (?:\w+ ){0,3}"
    r"(?:information|details|instructions)))\b",
    re.IGNORECASE,
)
_OFFER = re.compile(
    rf"\b(?:let (?:me|us)|let's|feel free|please|(?:don't|do not) hesitate|one moment|"
    rf"if you(?:'d| would)? (?:need|have (?:any|more|other|further)|like|want|wish|prefer)|"
    rf"{_I_WILL} (?:\w+ ){{0,3}}(?:help|assist|check|look|need|transfer|connect|escalate|proceed|"
    r"get back|find out|recommend|suggest)|(?:i|we) (?:recommend|suggest)|"
    r"(?:contact|reach out to) (?:us|our|support|customer)|"
    r"^(?:do |just )?(?:write|reply|shout|reach out|get in touch|(?:come|get) back)"
    r"(?: again| back| to (?:us|me)| with (?:us|me)| any ?time){0,2}(?= if| when|\W*$)|"
    r"(?:^|(?<=, ))(?:ask|consult|consider|try|(?:make|be) sure|remember to|don't forget)|"
    r"(?:may|might) (?:want|wish) to|(?:best|advisable|a good idea) to|"
    r"for (?:more|further) (?:information|details))\b",
    re.IGNORECASE,
)
_ASKING = (
    r"(?:who|what|when|where|which|why|how|is|are|was|do|does|did|can|could|would|shall|have)\b"
)
_ASKS = re.compile(rf"(?:{_ASKING}|to |for |just )", re.IGNORECASE)
# "It has shipped, is there anything else?"
_TAG_QUESTION = re.compile(rf"[,;—] ?(?:so |but |and )?{_ASKING}")
_LEAD_IN = re.compile(r"\bhere(?:'s| is| are)\b|\bas follows\b|\bthe following\b", re.IGNORECASE)
# Words that join, frame or hedge facts, and state none themselves.
_FILLERS = stems(
    """actually apparently basically definitely really simply usually generally typically
    additionally furthermore finally overall therefore called known something many unfortunately
    maybe perhaps currently right moment still already yet anything everything every another
    various several certain specific particular main different include involve provide refer
    mention suggest note depend information detail answer question passage summary example way
    method option make take go come keep give put use show find found need help mean mind went
    gone came gave took made using available offer receive regarding important possible else
    whenever somewhere around without rest thing customer positive negative experience"""
)
# A statement opens with its subject or soon has a verb, unlike an instruction or an exclamation.
_SUBJECT = re.compile(
    r"(?:and |plus,? |also,? )?(?:i|we|you|he|she|it|they|there|the|an?|your|our|its|his|her|their|"
    r"all|each|every|this|these|\w+[^\Ws]s)\b|(?:\S+ ){1,4}(?:is|are|was|were|has|have|had|\w+ed) ",
    re.IGNORECASE,
)
# Advice, opinion, comparison and conclusion, which are the speaker's own.
_COMMENT = re.compile(
    r"^(?:that|i'm|i am)\b|'d\b|\b(?:can|could|so|means|next|looks?|seems?|sounds?|feels?|"
    r"hope|likely|probably|"
    r"perhaps|maybe|worth|idea|good|great|nice|fine|lovely|perfect|ideal|bad|better|best|worse|"
    r"worst|quite|fairly|pretty|very|plenty|enough|than|most|least|the \w{3,}(?:est|er of))\b",
    re.IGNORECASE,
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|once|when|unless|until|after|before|whether|as soon as|will|would|should|may|might|"
    r"must|only)\b|'ll\b",
    re.IGNORECASE,
)
# The C of "21°C." is no initial.
_DEGREES = re.compile(r"(?<=°[CF]\.) ")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    stems: frozenset[str]
    # An offer or a lead-in, whose wording needs no source although its figures do.
    figures_only: bool

    @classmethod
    def of(cls, text: str) -> "Claim":
        text = text.strip(" ,")
        aside = text.endswith(":") or _OFFER.search(text) or _LEAD_IN.search(text)
        return cls(text, frozenset(stems(text) - _FILLERS), bool(aside))


class Fault(NamedTuple):
    claim: Claim
    reason: str


def find_claims(answer: str) -> list[Claim]:
    claims = []
    text = _LAYOUT.sub("", _CODE.sub("\n", answer.replace("’", "'").replace(" n't", "n't")))
    for sentence in sentences(_DEGREES.sub("\n", text)):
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
            claims.append(Claim.of(sentence))
    return claims


def is_statement(claim: Claim) -> bool:
    """Whether it plainly says that something is or was so."""
    text = claim.text
    hedged = claim.figures_only or is_hypothetical(text) or _COMMENT.search(text)
    return not hedged and _SUBJECT.match(text) is not None


def is_hypothetical(clause: str) -> bool:
    return _HYPOTHETICAL.search(clause) is not None
