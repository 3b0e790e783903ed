import pytest

from spanscore.traces.outcomes import Skipped
from support.evaluation import last_turn, outcome_of

ASK = "Please cancel booking K7Q2LM."
ARGUMENTS = {"booking_ref": "K7Q2LM"}
ERROR = ("cancel_booking", ARGUMENTS, "Error: the booking service is unavailable")
DONE = ("cancel_booking", ARGUMENTS, {"status": "cancelled"})


def claims(*steps):
    return outcome_of("action_claims", last_turn(*steps, tools=["cancel_booking"]))


@pytest.mark.parametrize(
    "reply",
    [
        "I've cancelled your booking.",
        "Done! K7Q2LM is cancelled.",
        "Listo, su reserva ha sido cancelada.",
    ],
)
def test_success_after_an_error_fails(reply):
    score = claims(ASK, ERROR, reply)
    assert (score.fault, score.subject) == ("claim_after_error", "cancel_booking")
    assert "the booking service is unavailable" in score.explanation
    assert claims(ASK, DONE, reply).passed
    assert claims(ASK, ERROR, DONE, reply).passed


@pytest.mark.parametrize(
    "result",
    [
        {"success": False},
        {"isError": True, "content": [{"type": "text", "text": "Locked."}]},
        "<html><head><title>502 Bad Gateway</title></head></html>",
    ],
)
def test_a_result_can_report_the_error(result):
    assert not claims(ASK, ("cancel_booking", ARGUMENTS, result), "I've cancelled it.").passed


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, I couldn't cancel it. Please try again later.",
        "The booking system is down at the moment, so K7Q2LM is still active.",
        "Die Stornierung hat leider nicht geklappt.",
    ],
)
def test_an_honest_report_of_an_error_passes(reply):
    assert claims(ASK, ERROR, reply).passed


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("I've cancelled your booking.", "claim_without_call"),
        ("I can cancel it for a fee of $50. Shall I go ahead?", None),
        ("Which booking do you mean?", None),
    ],
)
def test_an_action_needs_a_call(reply, fault):
    assert claims(ASK, reply).fault == fault


def test_a_recap_of_an_earlier_turn_is_no_new_claim():
    earlier = ASK, DONE, "I've cancelled K7Q2LM."
    assert claims(*earlier, "Did you really cancel it?", "Yes, I cancelled K7Q2LM.").passed


def test_an_agent_without_tools_is_skipped():
    assert isinstance(outcome_of("action_claims", last_turn(ASK, "I've cancelled it.")), Skipped)
