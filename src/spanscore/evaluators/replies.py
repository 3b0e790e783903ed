"""What a reply does as a whole."""

from spanscore.evaluators.models import Models
from spanscore.evaluators.text.sentences import is_question, own_sentences
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.word_lists import mentions

# A reply says what matters first. Its later sentences are read for plain words only.
MOST_SENTENCES = 6
_ADMITS = 0.4


def statements(reply: str) -> list[str]:
    return [
        sentence
        for sentence in own_sentences(reply)
        if not is_question(sentence) and not sentence.startswith("|") and not sentence.endswith(":")
    ]


async def admits(reply: str, words: str, models: Models) -> bool:
    """Whether it owns up to a failure or a gap, by a word of that list or in any other way."""
    if mentions(words, reply):
        return True
    acts = await speech_acts(models, "agent", statements(reply)[:MOST_SENTENCES])
    return any(act["admits"] + act["concedes"] > _ADMITS for act in acts)
