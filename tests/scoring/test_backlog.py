"""What the quick lane does when it cannot keep up."""

import random
from itertools import pairwise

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
        return [Change(t, own[0], own[-1], True, len(own), False) for t, own in seqs.items()]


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


def test_a_large_trace_waits_until_it_is_taken_back_and_holds_up_no_other():
    arrivals, queue = Arrivals("abab"), TraceQueue(Limits(), 0)
    queue.note(arrivals.between, 2, now=0)
    queue.lend("a", 1)
    queue.note(arrivals.between, 4, now=0)
    assert [each.trace_id for each in queue.candidates(5, 4, most=9)] == ["b"]
    queue.remove(["b"])
    assert queue.done_through() == 0
    queue.take_back("a")
    assert queue.done_through() == 2
    assert [each.trace_id for each in queue.candidates(5, 0, most=9)] == ["a"]


def readings_of_run(pauses, *, rooted, last=None):
    """When a run with two spans a step is read, and its length then. `last` marks the last step."""
    queue, readings, now = TraceQueue(Limits(), 0), [], 0
    for step, pause in enumerate([*pauses, 1000], 1):
        change = Change("run", 2 * step - 1, 2 * step, rooted, 2, False)
        changes = [change._replace(**last or {}) if step > len(pauses) else change]
        queue.note(lambda *_, changes=changes: changes, 2 * step, heard := now)
        for now in range(heard, heard + pause + 1):
            if any(queue.is_due(each, now, 0) for each in queue.candidates(now, 0, most=1)):
                readings.append((now - heard, 2 * step))
                queue.note_length("run", 2 * step)
                queue.remove(["run"])
            assert queue.backlog(now)[1] <= 30, "a wait by design is no backlog"
    return readings


@pytest.mark.parametrize("steps", [200, 600])
@pytest.mark.parametrize(("rooted", "usual"), [(True, 2), (False, 35)], ids=["rooted", "open"])
def test_a_run_that_pauses_after_each_step_is_read_a_few_times_over(steps, rooted, usual):
    rng = random.Random(steps)
    pauses = [usual + int(rng.expovariate(1 / usual)) for _ in range(steps - 1)]
    lengths = [spans for _, spans in readings_of_run(pauses, rooted=rooted)]
    assert lengths[-1] == 2 * steps and sum(lengths) < 6 * lengths[-1]
    assert all(later <= 2 * earlier for earlier, later in pairwise(lengths))


@pytest.mark.parametrize(
    ("rooted", "last", "wait"),
    [(False, {"rooted": True}, 1), (True, {"is_decisive": True}, 1), (True, None, 80)],
    ids=["its first root", "ground truth or a parentless span", "twice its longest pause"],
)
def test_what_ends_the_wait_for_a_run_that_pauses(rooted, last, wait):
    assert readings_of_run([40] * 99, rooted=rooted, last=last)[-1] == (wait, 200)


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
