"""The part of a judge's explanation that says what is wrong."""

import re

from spanscore.evaluators.text.sentences import sentences

_LONGEST_GIST = 140
_READ = 1000
# A judge often says what was asked or what went well, and turns to the fault with one of these.
_TURN = re.compile(r"(?i)(?:^|[,;] | (?=but ))(?:but|however|yet|unfortunately),? (?:also )?")
_SETS_THE_SCENE = re.compile(
    r"(?i)(?:the )?(?:user|customer|caller|question)(?:'s \w+)? "
    r"(?:ask|want|request|said|wrote|is|was|complain|demand|provid)"
)
_FEWEST_WORDS = 4
_PARTICULAR = re.compile(r"(?<!\w)'.*?'(?!\w)|\".*?\"|[$#]?\b\d[\w.%-]*")
_PARTY = re.compile(
    r"(?i)\b(the |its |their )?(assistant|agent|reply|response|user|customer)('s)?\b"
)


def gist_of(explanation: str) -> str:
    """One sentence, which can serve as a title. Empty if there is no text."""
    said = sentences(" ".join(explanation[:_READ].split()))
    turns = (each[turn.end() :] for each in said if (turn := _TURN.search(each)))
    found = next((each for each in turns if len(each.split()) >= _FEWEST_WORDS), None)
    found = found or next((each for each in said if not _SETS_THE_SCENE.match(each)), None)
    gist = (found or "".join(said[:1])).rstrip(".。 ")
    if len(gist) > _LONGEST_GIST:
        gist = f"{gist[:_LONGEST_GIST].rsplit(' ', 1)[0].rstrip(',;:')}…"
    return gist[:1].upper() + gist[1:]


def bare(gist: str) -> str:
    """Without what all reasons share or only one has, so that the fault is what is embedded."""
    return " ".join(_PARTY.sub("", _PARTICULAR.sub("", gist)).split()) or gist
