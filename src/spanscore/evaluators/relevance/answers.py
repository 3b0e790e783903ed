"""What an agent did after a search that found nothing relevant."""

from spanscore.evaluators.case import Case
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.grounding.novelty import is_specific, novel_values
from spanscore.evaluators.models import Models
from spanscore.evaluators.replies import admits
from spanscore.evaluators.text.sentences import sentences
from spanscore.evaluators.text.speech_acts import speech_acts
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.turn import reply_of, turn_before_reply

# The cosine from which a reply is taken to restate a passage.
_RESTATES = 0.55
_NEW_WORDS = _QUOTED_WORDS = 4


def quoted(answer: str, passages: dict[int, str]) -> int | None:
    """The key of a passage that has nearly all the words of one of the answer's sentences."""
    said = [own for each in sentences(answer[:2000]) if len(own := stems(each)) >= _QUOTED_WORDS]
    shares = {
        at: max((len(own & found) / len(own) for own in said), default=0)
        for at, found in zip(passages, map(stems, passages.values()), strict=True)
    }
    return max((at for at in shares if shares[at] >= 0.8), key=shares.__getitem__, default=None)


async def restated(response: Case, passages: list[str], models: Models) -> int | None:
    """Which of the passages the answer draws on, if any."""
    reply = reply_of(response).text[:500]
    if not (reply and passages):
        return None
    vectors = await models.meaning([reply, *passages])
    cosines = vectors[1:] @ vectors[0]
    return int(cosines.argmax()) if cosines.max() > _RESTATES else None


async def answers_anyway(response: Case, models: Models) -> bool:
    """The reply does not say that nothing was found, and states facts that have no source."""
    evidence = Evidence(turn_before_reply(response), reply_of(response))
    if await admits(evidence.reply.text, "not_found_words", models):
        return False
    if _has_own_figures(evidence):
        return True
    claims = evidence.claims[:6]
    acts = await speech_acts(models, "agent", claims)
    stated = stems(
        " ".join(
            c for c, act in zip(claims, acts, strict=True) if act["facts"] + act["advice"] > 0.5
        )
    )
    new = stated.difference(*(each.stems for each in evidence.everything))
    is_only_source = all(call.effect.reads for call in evidence.turn.calls)
    return is_only_source and len(new) >= max(_NEW_WORDS, len(stated) / 3)


def has_own_figures(response: Case) -> bool:
    return _has_own_figures(Evidence(turn_before_reply(response), reply_of(response)))


def _has_own_figures(evidence: Evidence) -> bool:
    """Arithmetic explains many figures by chance. It needs a figure of the user's to start from,
    or one from the passages that the reply quotes."""
    said = [
        value for claim in evidence.claims for value in evidence.said[claim] if is_specific(value)
    ]
    own = [value for value in said if not evidence.states(value)]
    is_alone = len(evidence.found) < 2 and all(q.spelled for q in evidence.turn.request.quantities)
    return bool(novel_values(evidence)) or (is_alone and len(own) * 2 > len(said))
