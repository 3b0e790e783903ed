from collections import Counter

import numpy as np
import pytest

from spanscore.config.file import ConfigFile, SettingsError, with_evaluators
from spanscore.labels.thresholds import best_threshold
from spanscore.learning.regression import Example, fit


def test_a_case_is_scored_without_its_own_session():
    """Each session has a mark of its own, which gives its label away and says nothing else."""
    marks = np.eye(40, dtype=np.float16)
    cases = [(n, n % 2 == 0, marks[n].tobytes()) for n in range(40) for _ in range(5)]

    def spread(session_of):
        examples = [
            Example("", "", session_of(at, n), *rest) for at, (n, *rest) in enumerate(cases)
        ]
        return np.ptp(fit(examples).held_out)

    assert spread(lambda at, n: str(n)) < 0.05 and spread(lambda at, n: str(at)) > 0.5


def test_the_threshold_keeps_to_the_false_alarms_allowed():
    points = Counter({(0.1, False): 5, (0.3, True): 2, (0.4, False): 10, (0.9, True): 30})
    assert 0.1 < best_threshold(points, 1) < 0.3 and 0.4 < best_threshold(points, 2) < 0.9


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"on": "tool"}, "on one of: router"),
        ({"teacher": "own"}, "another score"),
        ({"false_alarms": 2}, "false_alarms = 2"),
        ({"techer": "x"}, "Did you mean teacher"),
    ],
)
def test_a_wrong_rule_is_refused(tmp_path, keys, complaint):
    file = ConfigFile.model_validate({"score": [{"name": "own", "evaluator": "learned"} | keys]})
    with pytest.raises(SettingsError, match=complaint):
        with_evaluators(file, "none").rules(tmp_path / "a.duckdb")
