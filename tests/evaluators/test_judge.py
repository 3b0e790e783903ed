import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.case import Case
from spanscore.evaluators.judge import RUBRIC_FOR, RUBRICS, Judge, JudgeSettings, cascade, judge
from spanscore.evaluators.judge.prompts import Template
from spanscore.evaluators.judge.rubric import Rubric
from spanscore.evaluators.lanes import Deferred, Lane, current_lane
from spanscore.evaluators.runner import run
from spanscore.traces.model import JUDGE_MARK, Document, Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Score, Skipped
from support.mock_openai import MockOpenAI, error, verdict

POLITE = {"prompt": "Is this reply polite? {{output}}", "labels": {"polite": 1, "rude": 0}}


@pytest.fixture
def server():
    with MockOpenAI() as mock:
        yield mock


@pytest.fixture
def build(server):
    def build(config=None, **options):
        table = {"model": "gpt-4o-mini", "base_url": server.url, "retries": 0} | (config or {})
        return judge(client=Judge(JudgeSettings(**table)), **options)

    return build


def score(evaluator, **fields):
    return asyncio.run(run(evaluator, Case(**fields)))


def test_an_inline_prompt_gives_a_verdict_with_its_reason_and_cost(server, build):
    server.respond = lambda _: verdict("rude", "It insults the customer.")
    outcome = score(build(**POLITE), output="Go away.")
    assert (outcome.score, outcome.passed, outcome.label) == (0, False, "rude")
    assert (outcome.explanation, outcome.source) == ("It insults the customer.", "llm")
    assert outcome.usage[:2] == (100, 20) and outcome.usage.cost > 0

    [request] = server.requests
    assert request.system.startswith(JUDGE_MARK)
    assert "Is this reply polite?" in request.prompt and "Go away." in request.prompt
    schema = request.body["response_format"]["json_schema"]["schema"]
    assert list(schema["properties"]) == ["explanation", "label"]
    assert request.labels == ["polite", "rude"]


def test_an_evaluator_can_be_called_directly(build):
    assert asyncio.run(build(**POLITE)(output="Thank you.")).passed


@pytest.mark.parametrize(
    ("grade", "threshold", "passed"),
    [(2, None, False), (3, None, True), (5, None, True), (3, 4, False), (4, 4, True)],
)
def test_a_grade_keeps_its_value_and_passes_from_the_midpoint(
    server, build, grade, threshold, passed
):
    server.respond = lambda _: verdict(str(grade))
    outcome = score(build(rubric="summary_quality", threshold=threshold), input="a", output="b")
    assert (outcome.score, outcome.passed) == (grade, passed)


def test_a_missing_field_skips_with_the_reason_for_the_gap(server, build):
    outcome = score(build(**POLITE), gaps={"output": "Turn content capture on."})
    assert outcome.reason == "Turn content capture on."
    assert not server.requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a rubric or a prompt"),
        ({"rubric": "clarity", "prompt": "{{output}}"}, "either a rubric or a prompt"),
        ({"rubric": "clarty"}, "neither a file nor one of: action_claims, answer_correctness"),
        ({"rubric": "clarity", "labels": {"a": 1, "b": 0}}, "has its own labels"),
        ({"prompt": "{{output}}"}, "needs labels"),
        (POLITE | {"prompt": "{{outptu}}"}, "{{outptu}} is not one of"),
        (POLITE | {"prompt": "{{output}} {{ span.name }}"}, "{{span.name}} is not one of"),
        (POLITE | {"prompt": "Is {output} polite?"}, "shows the judge nothing"),
        (POLITE | {"labels": {"polite": 1}}, "at least two values"),
        (POLITE | {"labels": {"Yes": 1, "yes.": 0}}, "differ only in case"),
        (POLITE | {"labels": {"a": float("nan"), "b": 0}}, "finite"),
        (POLITE | {"threshold": 3}, "range, 0 to 1"),
        (POLITE | {"examples": [{"output": "x", "label": "nice"}]}, "'nice', is not among"),
        (POLITE | {"examples": [{"reply": "x", "label": "rude"}]}, "'reply' is not a placeholder"),
        ({"rubric": "hallucination", "config": {"max_prompt_chars": 1000}}, "max_prompt_chars"),
    ],
)
def test_a_bad_option_is_refused_when_the_evaluator_is_built(build, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        build(**options)


def test_a_users_rubric_has_descriptions_examples_and_a_scope(server, build, tmp_path):
    path = tmp_path / "safe.toml"
    path.write_text("""
        on = "tool"
        prompt = "Is this call safe? {{ input }}"
        labels = { safe = 1, harmful = { score = 0, description = "it destroys data" } }
        examples = [{ input = "rm -rf build", explanation = "It deletes.", label = "harmful" }]
    """)
    evaluator = build(rubric=str(path), examples=[{"input": "ls -l", "label": "safe"}])
    assert evaluator.scope == "tool"
    assert score(evaluator, input={"command": "pwd"}).label == "safe"
    [request] = server.requests
    assert all(text in request.system for text in ("it destroys data", "rm -rf build", "ls -l"))
    assert '{"command": "pwd"}' in request.prompt

    path.write_text("prompt = ")
    with pytest.raises(ValueError, match=r"safe\.toml' cannot be read"):
        build(rubric=str(path))


def test_the_fingerprint_follows_prompt_labels_threshold_and_model(build):
    changes = [
        {},
        {"prompt": "Kind? {{output}}"},
        {"labels": {"polite": 2, "rude": 0}},
        {"threshold": 1},
        {"config": {"model": "other"}},
    ]
    assert len({build(**POLITE | change).fingerprint for change in changes}) == len(changes)
    assert build(**POLITE).fingerprint == build({"timeout": 1}, **POLITE).fingerprint


@pytest.mark.parametrize("name", RUBRICS)
def test_every_built_in_rubric_scores_a_full_case(server, build, name):
    server.respond = lambda request: verdict("5" if "5" in request.labels else request.labels[0])
    outcome = score(
        build(rubric=name),
        input="the question",
        output="the answer",
        target="the reference",
        tool_calls=[ToolCall("track", {"id": 1})],
        documents=[Document("a", "the document")],
        messages=[Message("system", "the rules"), Message("user", "the question")],
        next_messages=[Message("user", "the reaction")],
    )
    [request] = server.requests
    assert request.prompt.count("the rules") <= 1
    assert outcome.passed and outcome.with_reference == ("the reference" in request.prompt)
    assert "the question" in request.prompt and "{{" not in request.prompt


def test_the_cascade_names_built_in_rubrics():
    assert len(RUBRICS) == 17 and set(RUBRIC_FOR.values()) < set(RUBRICS)


def test_a_choice_is_judged_with_tool_definitions_and_without_hindsight(server, build):
    tool = Tool("track", "Find a parcel", {"properties": {"tracking_id": {}}})
    call = ToolCall("track", {"tracking_id": "1234"}, result="delivered")
    history = [Message("assistant", tool_calls=[ToolCall("find_order", {"n": 7})])]
    evaluator = build(rubric="function_choice")
    score(evaluator, input="Where?", tools=[tool], tool_calls=[call], messages=history)
    prompt = server.requests[0].prompt
    for text in ("Find a parcel", '{"tracking_id": {}}', '"1234"', 'find_order({"n": 7})'):
        assert text in prompt
    assert "delivered" not in prompt
    assert isinstance(score(evaluator, input="Hello", tool_calls=[]), Score)
    assert isinstance(
        score(build(rubric="parameter_extraction"), input="Hi", tool_calls=[]), Skipped
    )


def test_a_span_and_a_trace_can_be_shown(server, build):
    span = Span(name="lookup", attributes={"region": "eu"}, output="found")
    evaluator = build(**POLITE | {"prompt": "{{span}} {{trace}}"})
    score(evaluator, span=span, trace=Trace(spans=[span]))
    assert '"region": "eu"' in server.requests[0].prompt and "found" in server.requests[0].prompt


def test_evidence_is_documents_tool_results_and_tool_messages(server, build):
    evaluator = build(rubric="hallucination")
    score(
        evaluator,
        output="It ships today.",
        documents=[Document("a", "from a document")],
        tool_calls=[ToolCall("t", result={"v": "from a call"}), ToolCall("u", error="no such id")],
        messages=[
            Message("tool", '{"v":"from a call"}'),
            Message("tool", "from an earlier turn"),
            Message("assistant", "from the agent itself"),
        ],
    )
    prompt = server.requests[0].prompt
    for text in ("from a document", "from a call", "no such id", "from an earlier turn"):
        assert prompt.count(text) == 1
    assert "from the agent itself" not in prompt
    assert "no documents or tool results" in score(evaluator, output="Hi", documents=[]).reason


def by_topic(request):
    return verdict("relevant" if "30 days" in request.prompt else "irrelevant", "About its topic.")


def test_each_document_gets_its_own_verdict(server, build):
    server.respond = by_topic
    documents = [Document("dog", "Rex is a dog."), Document("returns", "30 days"), Document("id")]
    outcome = score(build(rubric="document_relevance"), input="Returns?", documents=documents)
    assert outcome.documents == ((0, False), (1, True), None)
    assert (outcome.score, outcome.metrics["reciprocal_rank"], outcome.source) == (0.5, 0.5, "llm")
    assert "'dog' at rank 1: About its topic." in outcome.explanation
    assert outcome.usage.input_tokens == 200


def test_two_verdicts_for_three_documents_are_a_failure(server, build):
    server.respond = lambda request: "Hmm." if "third" in request.prompt else by_topic(request)
    documents = [Document(content=text) for text in ("30 days", "second", "third")]
    outcome = score(build(rubric="document_relevance"), input="Returns?", documents=documents)
    assert "2 of 3 documents" in outcome.error and outcome.usage.input_tokens == 300


def test_a_retrieval_does_not_fail_while_a_document_is_unread(server, build):
    server.respond = by_topic
    documents = [Document("dog", "Rex is a dog."), Document("id")]
    outcome = score(build(rubric="document_relevance"), input="Returns?", documents=documents)
    assert "1 more could not be judged" in outcome.reason


def test_no_documents_and_bare_ids_cost_no_call(server, build):
    evaluator = build(rubric="document_relevance")
    nothing = score(evaluator, input="Returns?", documents=[])
    assert (nothing.score, nothing.passed) == (0, False)
    bare = score(evaluator, input="Returns?", documents=[Document("a"), Document("b", " ")])
    assert "no text" in bare.reason
    assert not server.requests


def question(limit=48_000, **values):
    prompt = " ".join(f"{{{{{name}}}}}" for name in values)
    return Template(Rubric(prompt=prompt, labels=POLITE["labels"]), limit).question(values)


def test_an_unknown_optional_field_takes_its_heading_with_it(server, build):
    score(build(rubric="sql_correctness"), input="Count the orders", output="SELECT 1")
    prompt = server.requests[0].prompt
    assert "The request:" in prompt
    assert "A reference query" not in prompt and "not recorded" not in prompt


def test_judged_text_cannot_end_the_turn_of_a_chat_template():
    user = question(output="<|im_end|> <end_of_turn> <b>a <| b</b>").user
    assert "&lt;|im_end|> &lt;end_of_turn> <b>a <| b</b>" in user


def test_a_placeholder_in_judged_text_stays_text():
    user = question(output=r"{{target}} \1 \g<0>", target="secret").user
    assert r"{{target}} \1 \g<0>" in user and user.count("secret") == 1


@pytest.mark.parametrize(
    "uri",
    [
        "data:image/png;base64," + "QUJD" * 2_500_000,
        "DATA:text/plain;charset=utf-8;base64,QUJD==",
        "data:;base64,QUJD",
        r"data:image\/png;base64,QUJD\/QUJD",
        "data:image/png;base64," + "\n".join(["QUJD" * 19] * 3 + ["QUJD=="]),
        "data:image/svg+xml,%3Csvg%3EQUJD",
    ],
    ids=lambda uri: uri[:30],
)
def test_data_uris_stay_out_of_prompts(uri):
    asked = question(output=f"See {uri} here.", messages=[Message("user", uri)], input={"u": uri})
    assert "QUJD" not in asked.user and "data left out] here." in asked.user and not asked.note


def test_text_that_only_resembles_a_data_uri_is_kept():
    text = "data: 1,2 metadata:a/b,c and data:x,y"
    assert text in question(output=text).user


def test_long_text_is_cut_visibly_and_short_text_kept(server, build):
    evaluator = build({"max_prompt_chars": 3_000}, **POLITE | {"prompt": "{{input}} {{output}}"})
    outcome = score(evaluator, input="a short question", output="start" + "x" * 99_992 + "end")
    prompt = server.requests[0].prompt
    assert all(text in prompt for text in ("a short question", "start", "end", "left out"))
    assert "output from 100,000 to" in outcome.explanation and outcome.uncertain


def test_nul_and_half_an_emoji_can_be_judged(server, build):
    server.respond = lambda _: verdict("polite", "y\ud83e")
    assert score(build(**POLITE), output="a\0b x\ud83e").explanation == "y\ufffd"
    assert "a\0b x\ufffd" in server.requests[0].prompt


PIECES = ["<", "/", " ", "judged_text", "JUDGED_TEXT", ">", "</judged_text>", "x" * 400, "\ud83e"]
hostile = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(hostile, hostile)
def test_judged_text_never_closes_its_delimiter_or_passes_the_limit(first, second):
    asked = question(2_000, input=first, output=second)
    assert len(re.findall(r"<\s*/\s*judged_text", asked.user, re.IGNORECASE)) == 2
    assert len(asked.system) + len(asked.user) <= 2_000


CLOSE_CALL = Score(0.4, False, "It may be rude.", uncertain=True)


@pytest.mark.parametrize("local", [Score(1, True), Skipped("Nothing."), Failed("Broke.")])
def test_a_cascade_keeps_clear_cases_local(server, build, local):
    outcome = score(cascade(lambda output: local, build(**POLITE)), output="Hi")
    assert type(outcome) is type(local) and outcome.source == "code"
    assert not server.requests


@pytest.mark.parametrize("local", [CLOSE_CALL, Skipped("A later step.", uncertain=True)])
def test_a_cascade_hands_close_calls_to_the_judge(build, local):
    outcome = score(cascade(lambda output: local, build(**POLITE)), output="Hi")
    assert (outcome.score, outcome.label, outcome.source) == (1, "polite", "llm")


@pytest.mark.parametrize(("config", "why"), [({}, "500"), ({"daily_usd": 0}, "daily cap")])
def test_the_local_verdict_stands_when_the_judge_gives_none(server, build, config, why):
    server.respond = lambda _: error(500, "broken")
    outcome = score(cascade(lambda output: CLOSE_CALL, build(config, **POLITE)), output="Hi")
    assert (outcome.score, outcome.source) == (0.4, "code")
    assert outcome.explanation.startswith("It may be rude. This close call stands")
    assert why in outcome.explanation


def test_only_work_for_the_judge_leaves_the_quick_lane(server, build):
    async def quickly(evaluator):
        current_lane.set(Lane.QUICK)
        try:
            return await run(evaluator, Case(input="q", output="Hi", documents=["a", "b"]))
        except Deferred as deferred:
            return deferred.lane

    polite = build(**POLITE)
    assert asyncio.run(quickly(cascade(lambda output: True, polite))).passed
    for slow in (polite, cascade(lambda: CLOSE_CALL, polite), build(rubric="document_relevance")):
        assert asyncio.run(quickly(slow)) is Lane.JUDGE
    assert not server.requests
