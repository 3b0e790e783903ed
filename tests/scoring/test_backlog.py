"""What the quick lane does when it cannot keep up."""

import random

import pytest

from spanscore.config.limits import Limits
from spanscore.scoring.backpressure import Backpressure
from spanscore.scoring.trace_queue import TraceQueue
from spanscore.storage.scoring.work import Change
from spanscore.util.machine import usable_cores
from support.spans import STATUS, agent, llm, trace


class Arrivals(list):
    """The trace of each span, in order of `seq` from 1."""

    def between(self, after, through):
        seqs = {}
        for seq, trace_id in enumerate(self[after:through], after + 1):
            seqs.setdefault(trace_id, []).append(seq)
        return [Change(trace_id, own[0], own[-1], True) for trace_id, own in seqs.items()]


@pytest.mark.parametrize("seed", range(20))
def test_a_backlog_too_long_for_memory_is_assembled_whole(seed):
    rng, arrivals, assembled = random.Random(seed), Arrivals(), {}
    queue = TraceQueue(Limits(quiet_seconds=0), 0, most=40)
    for now in range(400):
        if now < 30:
            near = range(now * 10, now * 10 + 25)
            arrivals += [f"t{n}" for n in rng.choices(near, k=rng.choice([0, 5, 60]))]
        queue.note(arrivals.between, len(arrivals), now)
        queue.read_back(arrivals.between)
        taken = queue.candidates(now, 0, most=3)
        for each in taken:
            if each.trace_id not in assembled:
                assert queue.earliest_input(each) <= arrivals.index(each.trace_id) + 1
            assembled[each.trace_id] = len(arrivals)
        queue.remove([each.trace_id for each in taken])
        # A restart goes on from this mark, so nothing before it may still wait.
        mark = queue.done_through()
        assert all(assembled.get(t, 0) >= seq for seq, t in enumerate(arrivals[:mark], 1))
    assert mark == len(arrivals) and queue.backlog(now)[0] == 0


def test_the_newest_traces_go_first_unless_a_flush_waits():
    arrivals, queue = Arrivals("abcd"), TraceQueue(Limits(), 0)
    queue.note(arrivals.between, 4, now=0)
    assert [each.trace_id for each in queue.candidates(5, 0, most=2)] == ["d", "c"]
    assert [each.trace_id for each in queue.candidates(5, 2, most=2)] == ["a", "b"]


@pytest.mark.parametrize(
    ("records", "seconds_storing", "is_on"),
    [(10_000, 0.6, True), (1500, 0.9, False), (5000, 0.2, False)],
    ids=["a sender at full speed", "many small commits", "a writer with time to spare"],
)
def test_scoring_makes_way_only_for_a_backpressure(records, seconds_storing, is_on):
    flood = Backpressure(0, 0)
    flood.note(1, records, seconds_storing)
    assert flood.is_on is is_on
    flood.note(2, records, seconds_storing)
    assert flood.is_on is is_on, "a checkpoint's pause does not end it"
    flood.note(3, records, seconds_storing)
    assert not flood.is_on


def test_several_workers_score_each_trace_once(serve):
    config = "[limits]\nworkers = 2\nquiet_seconds = 600"
    server = serve("--evaluators", "tool_path", config=config)
    server.scored(*(trace(agent(tool_calls=[STATUS]), llm(STATUS)) for _ in range(1100)))
    for view in ("traces", "scores WHERE passed"):
        assert server.sql(f"SELECT count(*), count(DISTINCT trace_id) FROM {view}") == [[1100] * 2]


def test_a_containers_quota_limits_the_cores(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert usable_cores(tmp_path) == 1
