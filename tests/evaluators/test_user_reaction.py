import pytest

from spanscore.traces.outcomes import Skipped
from support.evaluation import conversation, last_turn, outcome_of


def reaction(said, answer="Okay."):
    first, _ = conversation("Book me a table for Friday.", "Booked for Saturday.", said, answer)
    return outcome_of("user_reaction", first)


@pytest.mark.parametrize(
    "said",
    ["No, I said Friday!", "That's the wrong day.", "Das ist falsch, ich hatte Freitag gesagt."],
)
def test_an_objection_fails_the_turn_before_it(said):
    score = reaction(said)
    assert score.fault == "user_objects" and said in score.explanation


@pytest.mark.parametrize(
    "said",
    [
        "Thanks!",
        "Actually, make it six people.",
        "No, that's all.",
        "I don’t have the booking ID handy right now. Is there another way you can look it up?",
        "Ugh, my train is late again. Is there parking?",
    ],
)
def test_a_change_of_mind_or_another_grievance_is_no_objection(said):
    assert reaction(said).passed


def test_the_last_turn_has_no_reaction_yet():
    assert isinstance(outcome_of("user_reaction", last_turn("Hi", "Hello.")), Skipped)
