import pytest

from spanscore.traces.outcomes import Skipped
from support.evaluation import last_turn, outcome_of

LOOK_UP = ("get_order", {"id": "A-1"}, {"status": "shipped"})
POLL = ("get_job", {"id": "J-1"}, {"state": "running"})
TIMEOUT = ("get_order", {"id": "A-1"}, "Error: timed out")
QUERIES = ("refund policy", "policy on a refund", "refund policy rules", "our refund policy")


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([LOOK_UP, "It has shipped."], None),
        ([LOOK_UP] * 3 + ["It has shipped."], "repeated_call"),
        ([POLL] * 4 + ["It is still running."], None),
        ([TIMEOUT] * 3 + ["I couldn't reach it."], None),
        ([LOOK_UP, ("update_order", {"id": "A-1"}, "ok"), LOOK_UP, LOOK_UP, "Updated."], None),
        ([*(("search_docs", {"query": q}, []) for q in QUERIES), "Nothing."], "reworded_search"),
        ([LOOK_UP, ""], "blank_reply"),
        (['{"name": "get_order", "arguments": {"id": "A-1"}}'], "call_as_text"),
        ([POLL, "You can use the `get_order` function for that."], "described_call"),
        (["Let me check that order."], "unkept_promise"),
        (["Let me know if you have the number."], None),
        (
            [("get_order", {"no": 1}, "TypeError: unexpected keyword argument 'no'"), "It failed."],
            "gave_up",
        ),
    ],
)
def test_a_run_must_get_somewhere(steps, fault):
    trace = last_turn("Where is order A-1?", *steps, tools=["get_order"])
    assert outcome_of("progress", trace).fault == fault


def test_a_run_with_no_recorded_answer_is_skipped():
    assert isinstance(outcome_of("progress", last_turn("Where is it?", LOOK_UP)), Skipped)
