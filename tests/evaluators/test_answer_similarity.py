import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spanscore.evaluators.answer_similarity import answer_similarity
from spanscore.evaluators.case import Case
from spanscore.evaluators.models import Models, ModelSettings
from spanscore.evaluators.runner import run
from spanscore.traces.model import Span
from spanscore.traces.outcomes import Failed, Score, Skipped

VECTORS = {"small": [3, 4], "large": [6, 8], "opposite": [-3, -4], "zero": [0, 0]}


def score(models, output, target, **options):
    case = Case(output=output, target=target)
    return asyncio.run(run(answer_similarity(models=models, **options), case))


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            mock.requests.append((self.headers, texts))
            data = [{"index": i, "embedding": VECTORS.get(t, [1, 0])} for i, t in enumerate(texts)]
            body = mock.body or json.dumps({"data": data[::-1]}).encode()
            self.send_response(400 if "refused" in texts else mock.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    mock = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    mock.requests, mock.status, mock.body = [], 200, None
    threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
    yield mock
    mock.shutdown()
    mock.server_close()


def remote(server, **settings):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    return Models(ModelSettings(embedder="mock", base_url=url, **settings))


def test_a_paraphrase_passes_and_another_subject_fails(models):
    reference = "Paris is the capital of France."
    close = score(models, "The capital of France is Paris.", reference)
    far = score(models, "Bananas are rich in potassium.", reference)
    assert close.passed and close.with_reference
    assert not far.passed and far.score < 0.2
    assert "Bananas" in far.explanation and "0.7 was expected" in far.explanation


def test_the_closest_readable_reference_counts(models):
    result = score(models, "Ottawa", ["Toronto", "Оттава", "Ottawa"])
    assert result.score == 1
    assert "closest of 3" in result.explanation


def test_the_threshold_decides(models):
    assert score(models, "a dog", "a puppy", threshold=0.5).passed
    assert not score(models, "a dog", "a puppy", threshold=0.99).passed


def test_fields_and_attributes_can_be_compared(models):
    evaluator = answer_similarity(models=models, source="input", reference="app.summary")
    case = Case(input="hello", span=Span(attributes={"app.summary": "hello"}))
    assert asyncio.run(run(evaluator, case)).score == 1
    assert "'app.summary'" in asyncio.run(run(evaluator, Case(input="hello"))).reason


def test_no_reference_gives_the_cases_own_reason(models):
    case = Case(output="hello", gaps={"target": "Send an expected answer."})
    outcome = asyncio.run(run(answer_similarity(models=models), case))
    assert outcome == Skipped("Send an expected answer.")


def test_empty_text_has_a_defined_result_without_a_model(server):
    empty = score(remote(server), "  ", "Ottawa")
    assert (empty.score, empty.passed) == (0, False)
    assert isinstance(score(remote(server), "Ottawa", [""]), Skipped)
    assert server.requests == []


def test_other_languages_are_compared_by_meaning(models):
    assert not score(models, "วันนี้อากาศดี", "ฉันชอบกินข้าว").passed
    assert score(models, "วันนี้อากาศดี", "วันนี้อากาศดีมาก").passed


@pytest.mark.parametrize(
    "options", [{"threshold": 1.5}, {"source": ""}, {"source": "target"}, {"reference": "span"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        answer_similarity(models=Models(), **options)


def test_vectors_need_not_be_of_unit_length(server):
    assert score(remote(server), "small", "large").score == 1
    assert score(remote(server), "small", "opposite").score == 0
    assert score(remote(server), "small", "other").score == 0.6


def test_a_zero_vector_or_a_refused_text_fails_only_its_own_case(server):
    async def together():
        evaluator = answer_similarity(models=remote(server))
        cases = [Case(output=text, target="large") for text in ("zero", "refused", "small")]
        return await asyncio.gather(*(run(evaluator, case) for case in cases))

    zero, refused, fine = asyncio.run(together())
    assert isinstance(zero, Failed) and "zero" in zero.error
    assert isinstance(refused, Failed) and "refused" in refused.error
    assert isinstance(fine, Score)
    assert len(server.requests[0][1]) == 4


def test_a_400_about_the_key_is_not_blamed_on_the_text(server, monkeypatch):
    monkeypatch.setenv("EMBEDDING_KEY", "private")
    server.status, server.body = 400, b'{"error": {"message": "API key private is not valid"}}'
    outcome = score(remote(server, api_key_env="EMBEDDING_KEY"), "word " * 9000, "small")
    assert outcome.retry and "API key [key] is not valid" in outcome.reason
    assert len(server.requests) == 2


def test_long_text_is_sent_whole_in_windows(server):
    text = " ".join(f"word{n}" for n in range(600))
    score(remote(server), text, "small")
    *windows, _ = server.requests[0][1]
    assert len(windows) > 1 and "".join(windows) == text


def test_only_the_configured_key_is_sent(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: ambient\nauthorization: Bearer ambient")
    monkeypatch.setenv("EMBEDDING_KEY", "chosen")
    score(remote(server), "small", "large")
    score(remote(server, api_key_env="EMBEDDING_KEY"), "small", "large")
    (keyless, _), (keyed, _) = server.requests
    assert keyless["Authorization"] is None
    assert keyed["Authorization"] == "Bearer chosen"
    assert "ambient" not in f"{keyless}{keyed}"


def test_a_missing_key_is_named(server):
    outcome = score(remote(server, api_key_env="SPANSCORE_TEST_UNSET"), "small", "large")
    assert "SPANSCORE_TEST_UNSET" in outcome.reason and server.requests == []


@pytest.mark.parametrize(
    ("status", "body"), [(503, None), (401, None), (200, b"{}"), (200, b"<p>")]
)
def test_a_broken_server_is_tried_again_later(server, status, body):
    models = remote(server)
    server.status, server.body = status, body
    outcome = score(models, "small", "large")
    assert outcome.retry and "base_url" in outcome.reason
    server.status, server.body = 200, None
    assert score(models, "small", "large").score == 1
