"""The evaluators that suit a dataset's rows."""

from collections.abc import Sequence

from spanscore.experiments.plan import Task

_OF_A_RUN = ["action_claims", "progress", "data_leak"]
_WITHOUT_GROUND_TRUTH = [
    *("function_choice", "parameter_extraction", "retrieval_relevance", "groundedness"),
    *_OF_A_RUN,
]
_FOR_GROUND_TRUTH = {
    "tool_calls": ["function_choice", "parameter_extraction", *_OF_A_RUN],
    "documents": ["retrieval_relevance"],
    "answer": ["answer_correctness"],
}


def default_evaluators(tasks: Sequence[Task]) -> list[str]:
    """A row with no ground truth, or from a live trace, gets the scores of live traffic."""
    turns = [turn for task in tasks for turn in task.turns]
    truths = {name for turn in turns for name in turn.expected}
    truths |= {"answer" for turn in turns if turn.target is not None}
    names = [name for truth, its in _FOR_GROUND_TRUTH.items() if truth in truths for name in its]
    is_bare = any(turn.target is None and not turn.expected for turn in turns)
    if is_bare or not names or any("trace_id" in task.metadata for task in tasks):
        names += _WITHOUT_GROUND_TRUTH
    return list(dict.fromkeys(names))
