"""Disagreements as a judge's examples, and a changed judge tried against the labels."""

import json
import tomllib

import pytest

from spanscore.evaluators.judge.rubric import RUBRICS, choose_rubric
from spanscore.labels import trials
from spanscore.labels.kappa import Matrix
from support.labelled_traces import JUDGE, POLITE, agreement, call, evaluation, label, run
from support.mock_openai import MockOpenAI, error, verdict
from support.spans import STATUS, TRACK, agent, id_of, llm, retriever, tool, trace

KIND = [f"Gladly, order {n} has shipped." for n in range(4)]
RUDE = ["Wait, idiot.", "No, idiot."]
MISSED = [
    *(f"Order {n} is late, or lost, or whatever." for n in range(5)),
    'So whatever: """ \\ \x7f 🙄 {{output}}\n[[examples]]',
]


@pytest.fixture(scope="module")
def replies(server):
    """The live judge passes six replies that the reviewer failed."""
    traces = {reply: trace(agent(answer=reply)) for reply in KIND + RUDE + MISSED}
    server.send(*traces.values(), service="judged")
    server.flush()
    words = {id_of(t): "polite" if reply in KIND else "rude" for reply, t in traces.items()}
    label(server, "polite", words, explanation="The tone decides it.")
    return {reply: id_of(spans) for reply, spans in traces.items()}


@pytest.fixture
def examples(server, replies, tmp_path):
    path = tmp_path / "examples.toml"
    assert "Wrote 6 of 6" in run(server, "agreement", "--score", "polite", "--examples", path)
    return path


@pytest.fixture
def attempt(server, replies, tmp_path):
    def try_config(mock, scores, *flags, **options):
        (tmp_path / "new.toml").write_text(JUDGE.format(url=mock.url) + scores, "utf-8")
        mock.requests.clear()
        return run(server, "agreement", "--try", tmp_path / "new.toml", *flags, **options)

    return try_config


def test_labels_in_the_judges_own_words(server, replies):
    assert agreement(server, "polite")["matrix"] == Matrix(4, 6, 0, 2)._asdict()


def test_reviewers_get_the_judges_question_and_its_labels_meanings(server, replies):
    made = call(
        server, "queues/create", {"name": "tone", "score": "polite", "labels": "rude,polite"}
    )
    assert made["question"] == "Is this reply polite?"
    assert made["labels"] == {"rude": False, "polite": True}


def test_the_examples_hold_peoples_verdicts_and_never_replace_a_file(server, replies, examples):
    written = tomllib.loads(examples.read_text("utf-8"))["examples"]
    assert {it["output"]: it["trace_id"] for it in written} == {r: replies[r] for r in MISSED}
    assert {(it["label"], it["explanation"]) for it in written} == {
        ("rude", "The tone decides it.")
    }
    again = ("agreement", "--score", "polite", "--examples", examples)
    assert "File exists" in run(server, *again, status=2)


def test_a_trial_shows_each_trace_every_example_but_its_own(
    server, judge, examples, attempt, monkeypatch
):
    monkeypatch.setattr(trials, "TRACES_AT_ONCE", 5)
    before = server.sql("FROM scores WHERE name = 'polite' ORDER BY ALL")
    [entry] = attempt(judge, POLITE + f"examples = {json.dumps(str(examples))}", "--format", "json")
    assert len(judge.requests) == 12
    for request in judge.requests:
        judged = {reply for reply in MISSED if reply in request.prompt}
        assert {reply for reply in MISSED if reply in request.system} == set(MISSED) - judged
        assert '{"explanation": "The tone decides it.", "label": "rude"}' in request.system
    assert (entry["matrix"], entry["left_one_out"]) == (Matrix(4, 0, 0, 8)._asdict(), 6)
    live = entry["live"]
    assert (live["fixed"], live["broken"], live["p_value"]) == (6, 0, 2 / 2**6)
    assert server.sql("FROM scores WHERE name = 'polite' ORDER BY ALL") == before


def test_once_it_is_live_its_verdicts_are_kept_apart_and_its_examples_are_named(
    embed, judge, tmp_path
):
    own = embed(config=JUDGE.format(url=judge.url) + POLITE)
    assert "No reviewer's label" in run(own, "agreement")
    label(own, "polite", {id_of(own.scored(trace(agent(answer=MISSED[0])))): "rude"})
    own.stop()
    config = tmp_path / "spanscore.toml"
    run(own.db, "agreement", "--examples", tmp_path / "examples.toml", "--config", config)
    with config.open("a") as file:
        file.write('examples = "examples.toml"')
    own.start()
    label(own, "polite", {id_of(own.scored(trace(agent(answer=MISSED[1])))): "rude"})
    new, old = run(own, "agreement", "--format", "json")
    assert (new["current"], new["accuracy"], old["current"], old["accuracy"]) == (True, 1, False, 0)
    call(own, "score", {})
    own.flush()
    entry = agreement(own, "polite")
    assert entry["accuracy"] == 1
    assert "has 1 of these as examples" in " ".join(entry["notes"])


def test_a_judge_that_only_memorises_gains_nothing(examples, attempt):
    def memorise(request):
        seen = [reply for reply in MISSED if reply in request.system]
        return verdict("rude" if any(r in request.prompt for r in seen + RUDE) else "polite")

    typed = f'examples = [{{ output = "{MISSED[0]}", label = "rude" }}]'
    with MockOpenAI(memorise) as mock:
        for given in (f"examples = {json.dumps(str(examples))}", typed):
            assert "0 fixed, 0 broken" in attempt(mock, POLITE + given)


def test_a_trace_that_the_rubric_itself_shows_is_not_tested(judge, attempt, tmp_path):
    rubric = tmp_path / "rubric.toml"
    rubric.write_text(f"""
        prompt = "'{MISSED[0]}' is rude. Is this polite? {{{{output}}}}"
        labels = {{ polite = 1, rude = 0 }}
        examples = [{{ output = "{MISSED[1]}", label = "rude" }}]""")
    score = f'[[score]]\nname = "v2"\nevaluator = "judge"\nrubric = {json.dumps(str(rubric))}'
    [entry] = attempt(judge, score, "--label", "polite", "--format", "json")
    assert (entry["in_prompt"], entry["compared"], len(judge.requests)) == (2, 10, 10)
    assert entry["live"]["compared"] == 10


def test_a_built_in_evaluator_is_tried_with_the_ground_truth_that_was_posted(
    server, judge, attempt
):
    ids = [id_of(server.scored(trace(agent(), llm(made)))) for made in (STATUS, TRACK)]
    call(server, "expectations", [{"trace_id": it, "tool_calls": [TRACK]} for it in ids])
    label(server, "function_choice", zip(ids, [False, True], strict=True))
    [entry] = attempt(judge, "", "--score", "function_choice", "--format", "json")
    assert (entry["matrix"], entry["live"]) == (Matrix(1, 0, 0, 1)._asdict(), None)


def test_a_judge_that_breaks_is_not_taken_to_disagree(attempt):
    with MockOpenAI(lambda _: error(400, "No such model.")) as mock:
        text = attempt(mock, POLITE)
    assert "12 on which the evaluator broke" in text
    assert "No such model." in " ".join(text.split())
    assert "kappa" not in text


def test_a_bad_trial_is_refused_before_the_judge_is_paid(judge, attempt):
    assert "{{outptu}}" in attempt(judge, POLITE.replace("output", "outptu"), status=2)
    assert "--label" in attempt(judge, POLITE.replace('"polite"', '"renamed"'), status=2)
    assert "no score named" in attempt(judge, POLITE, "--score", "other", status=2)
    assert "gone.toml" in attempt(judge, POLITE + 'examples = "gone.toml"', status=2)
    assert judge.requests == []


def test_any_built_in_rubric_takes_the_examples_of_any_score(server, tmp_path):
    root = agent() | evaluation("general", 1)
    spans = trace(root, retriever("order", ["It ships today."]), llm(STATUS), tool(STATUS))
    label(server, "general", {id_of(server.scored(spans)): False})
    run(server, "agreement", "--score", "general", "--examples", tmp_path / "a.toml")
    for rubric in {*RUBRICS} - {"document_relevance"}:
        chosen = choose_rubric(rubric, examples=str(tmp_path / "a.toml"))
        added = chosen.examples[-1]
        assert (added.trace_id, chosen.passes(added.label)) == (id_of(spans), False), rubric


def test_an_example_of_one_document_is_kept_from_every_search_that_found_it(
    server, attempt, tmp_path
):
    searches = [
        retriever("order", found) for found in (["Cats purr."], ["It ships.", "Cats purr."])
    ]
    traces = [trace(agent(), search | evaluation("found", 1)) for search in searches]
    server.scored(*traces)
    label(server, "found", zip(map(id_of, traces), [False, True], strict=True))
    run(server, "agreement", "--score", "found", "--examples", path := tmp_path / "a.toml")
    score = '[[score]]\nname = "found"\nevaluator = "judge"\nrubric = "document_relevance"\n'
    with MockOpenAI() as mock:
        [entry] = attempt(mock, f"{score}examples = {json.dumps(str(path))}", "--format", "json")
    assert choose_rubric("document_relevance", examples=str(path)).examples[-1].values == {
        "input": "order",
        "document": "Cats purr.",
    }
    assert (entry["left_one_out"], entry["compared"]) == (2, 2)
    assert not any("Cats purr." in request.system for request in mock.requests)
