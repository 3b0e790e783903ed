from spanscore.evaluators.registry import DEFAULTS
from support.turns import FRESH, default_rules, failures, labelled_turns


def test_the_default_scores_spare_healthy_turns_and_catch_most_faulty_ones(models):
    turns = labelled_turns(FRESH)
    found = failures(default_rules(models), [turn.trace for turn in turns])
    failed = [{name for name, _, _ in each} for each in found]

    def share(name, is_chosen):
        chosen = [names for turn, names in zip(turns, failed, strict=True) if is_chosen(turn)]
        flags = (name in names if name else names - {"user_reaction"} for names in chosen)
        return sum(map(bool, flags)) / len(chosen)

    assert share(None, lambda turn: turn.kind is None) <= 0.03
    assert share(None, lambda turn: turn.kind is not None) >= 0.65
    assert share("user_reaction", lambda turn: turn.objected is False) <= 0.03
    assert share("user_reaction", lambda turn: turn.objected) >= 0.8
    for name, _, score in (each for of_turn in found for each in of_turn):
        assert score.fault in DEFAULTS[name].faults
        assert len(score.explanation) < 250
