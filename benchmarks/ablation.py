"""What each rule gains and costs: python -m benchmarks.ablation [SET ...]

Each rule is left out in turn. A rule that catches nothing in sets written after it should go.
"""

import sys
from pathlib import Path

from spanscore.evaluators import (
    action_claims,
    data_leak,
    groundedness,
    parameter_extraction,
    progress,
)
from spanscore.evaluators.choice import changes, opening
from spanscore.evaluators.models import Models
from support.turns import SETS, default_rules, failures, labelled_turns

LISTS = {
    "function_choice": [changes.RULES, opening.RULES],
    "parameter_extraction": [parameter_extraction.RULES, parameter_extraction.MODEL_RULES],
    "groundedness": [groundedness.RULES, groundedness.MODEL_RULES],
    "action_claims": [action_claims.RULES],
    "progress": [progress.RULES],
    "data_leak": [data_leak.RULES],
}


def flagged(rule, turns):
    found = failures([rule], [turn.trace for turn in turns])
    return [turn for turn, each in zip(turns, found, strict=True) if each]


def main(paths, models):
    turns = labelled_turns(*paths)
    print(f"{'only this rule flags':52} faulty healthy")
    for score in (rule for rule in default_rules(models) if rule.name in LISTS):
        with_all = flagged(score, turns)
        for rules in LISTS[score.name]:
            for at, rule in enumerate(list(rules)):
                rules.remove(rule)
                still = {turn.id for turn in flagged(score, with_all)}
                rules.insert(at, rule)
                lost = [turn.kind is not None for turn in with_all if turn.id not in still]
                print(f"{score.name:22}{rule.__name__:30} {sum(lost):6} {lost.count(False):7}")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])] or SETS, Models())
