"""Crashes, hangs, a full disk and a missing model: nothing is lost, and work goes on."""

import os
import resource
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
import pytest
from huggingface_hub import hf_hub_download

from support.mock_openai import HANG, MockOpenAI, error, verdict
from support.process import command, eventually
from support.spans import STATUS, TRACK, agent, id_of, llm, request, trace

CHECKS = """
import asyncio, os, signal, subprocess, time
from spanscore.traces.outcomes import Score, Usage

def moody(input):
    if input == "raise":
        raise KeyError("oops")
    if input == "crash":
        os.abort()
    if input == "kept off the processor":
        subprocess.Popen(["sh", "-c", f"sleep 1.7; kill -CONT {os.getpid()}"])
        os.kill(os.getpid(), signal.SIGSTOP)
    if input == "block":
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    if input in ("sleep", "block"):
        time.sleep(600)
    print("users' functions may print")
    return float("nan") if input == "nan" else True

async def dreamy(input):
    await asyncio.sleep(600 if input == "dream" else 0.05)
    if input == "late crash":
        os.abort()
    if input == "usage":
        return Score(1, True, usage=Usage(-1, "many"))
    return {"score": 0.25, "explanation": "half an emoji: \\ud83e"}
"""


def test_acknowledged_spans_survive_a_kill_and_are_scored_once(serve):
    server = serve("--evaluators", "function_choice")
    traces = []
    for _ in range(2):
        traces += [trace(agent(tool_calls=[STATUS]), llm(STATUS)) for _ in range(50)]
        server.send(*traces)
        server.kill()
        server.start()
        assert server.sql("SELECT count(*) FROM spans") == [[2 * len(traces)]]
    counts = "SELECT count(*), count(DISTINCT trace_id) FROM scores WHERE passed"
    eventually(lambda: server.sql(counts) == [[100, 100]])
    before = server.sql("SELECT max(created_at) FROM scores")
    server.kill()
    server.start()
    server.scored(*traces)
    assert server.sql("SELECT max(created_at) FROM scores") == before


def test_an_old_span_is_not_doubled_after_many_newer_ones(serve):
    server = serve("--evaluators", "none")
    old = [trace({}) for _ in range(20)]
    for days, [span] in enumerate(old, 1):
        span.start_time_unix_nano -= days * 86_400 * 10**9
    server.send(*old)
    server.send(trace({}, *[{}] * 21_000))
    server.send(*old)
    assert server.sql("SELECT count(*) FROM spans") == [[21_021]]


def test_sigterm_scores_what_has_come_and_leaves_no_process(serve):
    server = serve("--evaluators", "function_choice")
    server.send(trace(agent(tool_calls=[STATUS]), llm(STATUS)))
    workers = psutil.Process(server.process.pid).children()
    assert server.stop() == 0
    assert workers and not any(worker.is_running() for worker in workers)
    assert command(
        "sql", "SELECT passed FROM scores", "--db", server.db, "--format", "csv"
    ).stdout.split() == ["passed", "true"]
    assert server.log.read_text() == ""


def test_a_trace_waits_for_its_root_but_not_for_ever(serve):
    server = serve(
        "--evaluators", "function_choice", config="[limits]\nidle_seconds = 2\nquiet_seconds = 0.1"
    )
    first, second, root = spans = trace(agent(tool_calls=[STATUS]), llm(STATUS), llm(TRACK))
    server.send([first])
    eventually(lambda: server.rows("complete, span_count", "traces", spans) == [[False, 1]])
    assert server.scores(spans, "function_choice", "with_reference") == [[False]]
    server.send([root])
    eventually(lambda: server.scores(spans, "function_choice", "with_reference") == [[True]])
    server.send([second])
    eventually(lambda: server.scores(spans, "function_choice", "passed") == [[True], [False]])
    assert server.rows("complete, span_count", "traces", spans) == [[True, 3]]


def test_an_evaluator_that_raises_hangs_or_crashes_fails_only_its_own_trace(serve, tmp_path):
    (tmp_path / "evaluators.py").write_text(CHECKS)
    config = "[limits]\nevaluator_seconds = 1\n" + "".join(
        f'[[score]]\nname = "{name}"\nevaluator = "evaluators:{name}"\n'
        for name in ("dreamy", "moody")
    )
    server = serve("--evaluators", "function_choice", config=config)
    questions = ("fine", "raise", "nan", "sleep", "crash", "dream", "block", "fine too")
    questions += ("late crash", "usage", "kept off the processor")
    server.scored(*(trace(agent(question, tool_calls=[]), llm()) for question in questions))
    failures = server.sql(
        "SELECT input, s.name, explanation FROM scores s JOIN traces USING (trace_id) "
        "WHERE s.status = 'failed' ORDER BY input"
    )
    causes = {
        "block": "hung",
        "crash": "died",
        "dream": "1 s",
        "late crash": "died",
        "nan": "finite",
        "raise": "oops",
        "sleep": "1 s",
        "usage": "malformed",
    }
    assert [question for question, _, _ in failures] == list(causes)
    for question, name, why in failures:
        guilty = "dreamy" if question in ("dream", "late crash", "usage") else "moody"
        assert causes[question] in why and name == guilty
    assert server.sql("SELECT count(score) FROM scores") == [[3 * len(questions) - len(causes)]]


def test_a_slow_evaluator_is_moved_out_of_the_way_of_other_traces(serve):
    server = serve("--evaluators", "parameter_extraction")
    pattern = {"properties": {"order_number": {"pattern": "^(a|aa)+$"}}}
    call = {"name": "order_status", "arguments": {"order_number": "a" * 80 + "!"}}
    slow = llm(call, tools=[{"name": "order_status", "parameters": pattern}])
    server.send(held := trace(agent(), *[slow] * 30), spans := trace(agent(), llm(STATUS)))
    eventually(lambda: server.scores(spans, "parameter_extraction"))
    assert server.scores(held, "parameter_extraction") == []
    with ThreadPoolExecutor() as pool:
        flush = pool.submit(server.api, "flush")
        wait([flush], 0.5)
        assert server.stop() == 0
        assert flush.result().status == 503 and "Traceback" not in server.log.read_text()


def test_a_killed_scoring_process_is_replaced(serve):
    server = serve("--evaluators", "function_choice")
    for _ in range(2):
        for child in psutil.Process(server.process.pid).children():
            child.kill()
        spans = server.scored(trace(agent(tool_calls=[STATUS]), llm(STATUS)))
        assert server.scores(spans, "function_choice") == [["scored", True]]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
@pytest.mark.parametrize("room", [200_000, 70_000_000], ids=["in the log", "at a checkpoint"])
def test_a_full_disk_gives_503_and_recovers_without_a_restart(serve, room):
    server = serve("--evaluators", "function_choice")
    limit = lambda size: resource.prlimit(  # noqa: E731
        server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
    )
    limit(room)
    sent = []
    while len(sent) < 200:
        padding = {"padding": os.urandom(room // 20)}
        sent.append(trace(agent(tool_calls=[STATUS]) | padding, llm(STATUS)))
        reply = server.post("/v1/traces", request(sent[-1]).SerializeToString())
        if reply.status != 200:
            break
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert server.post("/healthz", method="GET").status == 503
    limit(resource.RLIM_INFINITY)
    server.scored(sent[-1])
    assert server.post("/healthz", method="GET").status == 200
    assert server.sql("SELECT count(*) FROM spans") == [[2 * len(sent)]]
    assert server.sql("SELECT count(*) FROM scores WHERE passed") == [[len(sent)]]


def test_scores_are_filled_in_when_the_model_can_be_had(serve, tmp_path):
    folder = tmp_path / "model"
    flags = ("--evaluators", "answer_similarity,function_choice")
    server = serve(*flags, config=f'[models]\nembedder = "{folder}"')
    root = agent(tool_calls=[STATUS]) | {"spanscore.expected.answer": "It has shipped."}
    spans = server.scored(trace(root, llm(STATUS)))
    assert server.scores(spans, "function_choice") == [["scored", True]]
    [[status, why]] = server.scores(spans, "answer_similarity", "status, explanation")
    assert status == "skipped" and str(folder) in why
    folder.mkdir()
    for name in ("config.json", "tokenizer.json", "onnx/model.onnx"):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder / Path(name).name)
    server.flush()
    assert server.scores(spans, "answer_similarity", "status, score") == [["scored", 1]]


def judge_config(url, extra=""):
    return f"""
        [judge]
        model = "gpt-4o-mini"
        base_url = "{url}"
        {extra}
        [[score]]
        name = "polite"
        evaluator = "judge"
        on = "response"
        prompt = "Is this reply polite? {{{{output}}}}"
        labels = {{ polite = 1, rude = 0 }}
    """


def test_the_judge_is_asked_again_after_an_outage_but_not_a_late_span_or_restart(serve):
    outage = iter([error(529, "Overloaded")])
    with MockOpenAI(lambda _: next(outage, verdict("polite"))) as judge:
        server = serve("--evaluators", "none", config=judge_config(judge.url, "retries = 0"))
        late, *rest = spans = trace(agent(), {}, llm())
        server.scored(rest)
        eventually(lambda: server.scores(spans, "polite") == [["scored", True]])
        columns = "source, label, input_tokens > 0, cost > 0"
        assert server.scores(spans, "polite", columns) == [["llm", "polite", True, True]]
        server.kill()
        server.start()
        own = llm(question=judge.requests[0].system, tokens=50)
        own["llm.input_messages.0.message.role"] = "system"
        server.scored([late], trace(own))
        assert len(judge.requests) == 2
        assert server.scores(spans, "polite", columns) == [["llm", "polite", True, True]]
        assert server.sql("SELECT trace_id, input_tokens FROM traces") == [[id_of(spans), None]]


def test_a_hanging_judge_holds_up_no_other_score_and_resumes_after_a_kill(serve):
    replies = [HANG]
    with MockOpenAI(lambda _: replies[0]) as judge:
        server = serve("--evaluators", "function_choice", config=judge_config(judge.url))
        server.send(trace(agent(tool_calls=[]), llm()))
        eventually(lambda: judge.requests)
        server.send(spans := trace(agent(answer="Good day.", tool_calls=[]), llm()))
        eventually(lambda: server.scores(spans, "function_choice"))
        server.kill()
        replies[0] = verdict("polite")
        server.start()
        server.flush()
        assert server.sql("SELECT label FROM scores WHERE name = 'polite'") == [["polite"]] * 2


def test_a_run_is_compared_with_the_shortest_for_its_question(serve):
    server = serve("--evaluators", "tool_path")
    short = server.scored(trace(agent(), llm(STATUS)))
    calls = [{"name": "order_status", "arguments": {"order_number": str(n)}} for n in range(8)]
    long = server.scored(trace(agent(), *map(llm, calls)))
    assert server.scores(short, "tool_path", "score") == [[1]]
    assert server.scores(long, "tool_path", "score < 1") == [[True]]
