"""Does the user's next message object to this turn?"""

from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import show
from spanscore.evaluators.findings import Finding, failure
from spanscore.evaluators.models import Models
from spanscore.evaluators.odds import Signals, chance_right, log_odds
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.text.sentences import own_sentences
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.word_lists import mentions
from spanscore.traces.model import Message
from spanscore.traces.outcomes import Outcome, Score, Skipped

# An agent that owns up in its next reply settles it.
WEIGHTS = {
    "bias": -0.3,
    "objects": 0.86,
    "blames": 2.0,
    "does_not_know": -3.0,
    "concedes": 0.7,
    "apologises": 2.0,
}
_CLOSE_CALL = 0.25
_SILENT = 0.1


def user_reaction(*, models: Models) -> Evaluator:
    async def evaluate(case: Case, next_messages: list[Message]) -> Outcome:
        if not (said := _first(next_messages, "user")):
            return Skipped("The user's next message holds no text.")
        chance = chance_right(await _signals(next_messages, models), WEIGHTS)
        is_close = abs(chance - 0.5) < _CLOSE_CALL
        found = [Finding("user_objects", f"The user objected: {show(said, 120)}", None, is_close)]
        if chance < 0.5 and (failed := failure(found, case)):
            return failed
        return Score(1.0, True, "The user's next message does not object.", uncertain=is_close)

    return evaluate


async def _signals(messages: list[Message], models: Models) -> Signals:
    said, answer = _first(messages, "user"), _first(messages, "assistant")
    [act] = await speech_acts(models, "user", [said])
    answers = await speech_acts(models, "agent", own_sentences(answer[:1000])[:2])
    return {
        "objects": log_odds(act["objects"]),
        "blames": mentions("blame", said),
        # The classifier takes "I don't have the number" for a complaint.
        "does_not_know": mentions("does_not_know", said),
        # An agent that does not own up proves little.
        "concedes": log_odds(max([_SILENT, *(each["concedes"] for each in answers)])),
        "apologises": mentions("apologies", answer[:200]),
    }


def _first(messages: list[Message], role: str) -> str:
    return next((each.text.strip() for each in messages if each.role == role), "")
