import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from spanscore.evaluators import lanes
from spanscore.evaluators.models import (
    Models,
    ModelSettings,
    UnreadableText,
    files,
    runtime,
)
from spanscore.evaluators.models.batcher import Batcher
from spanscore.evaluators.models.settings import REVISIONS
from spanscore.evaluators.models.texts import MAX_CHARACTERS, mostly_not_latin, windows
from spanscore.evaluators.runner import ModelUnavailable

FILLER = "The committee met on Tuesday and went through the minutes of the last meeting. "


def embed(models, *texts):
    return asyncio.run(models.embed(texts))


@pytest.fixture(scope="module")
def embedder_folder(models):
    embed(models, "downloaded")
    return files.ModelSource("embedder", models.settings.embedder).files().tokenizer.parent


@pytest.fixture
def hub(monkeypatch):
    """A hub on loopback that answers every request with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests += 1
            server.last_path = self.path
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status = 0, 503
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    template = (
        f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    )
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield server
    server.shutdown()
    server.server_close()


def test_the_reranker_gives_the_logits_of_its_model_card(models):
    query = "How many people live in Berlin?"
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 "
        "square kilometers.",
        "Berlin is well known for its museums.",
    ]
    logits = asyncio.run(models.relevance([(query, passage) for passage in passages]))
    assert logits == pytest.approx([8.607, -4.320], abs=0.15)


def test_inference_tells_entailment_from_contradiction(models):
    claims = ["The shop opens on Mondays.", "The shop is open on Sundays."]
    pairs = [("The shop opens every day except Sunday.", claim) for claim in claims]
    chances = asyncio.run(models.inference(pairs))
    assert chances[1, 1] > 0.9 > chances[0, 1]
    assert asyncio.run(models.entailment([("A man eats pizza.", "A man eats.")]))[0] > 0.9


def test_a_vector_does_not_depend_on_its_batch_mates(models):
    alone = embed(Models(), "the cat sat down")[0]
    together = embed(models, "one two three four", "the cat sat down", "a much longer text " * 9)
    assert together[1] == pytest.approx(alone, abs=1e-6)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1)


def test_a_vector_does_not_depend_on_the_threads_or_the_processors_kernels(models, monkeypatch):
    texts = [f"Order {number} has left the depot. " * number for number in range(1, 9)]
    side_by_side = embed(Models(ModelSettings(threads=4)), *texts)
    monkeypatch.setattr(runtime, "products_overflow", lambda: True)
    assert embed(Models(ModelSettings(threads=1)), *texts) == pytest.approx(side_by_side, abs=1e-6)


def test_the_end_of_a_long_text_is_read(models):
    start = FILLER * 20
    wine, rockets, topic = embed(
        models, start + "Red wine and grapes. " * 40, start + "Rockets in orbit. " * 40, "vineyard"
    )
    assert wine @ topic > rockets @ topic + 0.1
    answer = FILLER * 40 + "The bridge was opened in 1932."
    pairs = [("When was the bridge opened?", text) for text in (answer, FILLER)]
    with_answer, without = asyncio.run(models.relevance(pairs))
    assert with_answer > without + 5


def test_text_past_the_limit_is_refused_aloud(models):
    with pytest.raises(UnreadableText, match="at most 100,000"):
        embed(models, "x " * MAX_CHARACTERS)


def test_a_data_uri_never_reaches_the_model(models):
    plain, pictured = embed(models, "A cat", "A cat data:image/png;base64," + "QUJD" * 500_000)
    assert (plain == pictured).all()


@pytest.mark.parametrize("text", ["สวัสดีครับ วันนี้อากาศดี", "你的订单已经发货", "Ваш заказ отправлен"])
def test_an_english_model_says_what_it_cannot_read(models, text):
    with pytest.raises(UnreadableText):
        asyncio.run(models.relevance([(text, text)]))
    assert embed(models, text).shape == (1, 384)


@pytest.mark.parametrize(
    "text", ["Thanks! 🎉", "The capital is 北京", "Hi, Александр", "x\ud83e", ""]
)
def test_a_stray_symbol_or_name_is_readable(models, text):
    assert embed(models, text).shape == (1, 384)


def test_unreadable_text_does_not_fail_its_batch_mates(models):
    async def both():
        calls = models.relevance([("👍👍", "👍👍")]), models.relevance([("fine", "fine")])
        return await asyncio.gather(*calls, return_exceptions=True)

    bad, good = asyncio.run(both())
    assert isinstance(bad, UnreadableText)
    assert good.shape == (1,)


@pytest.mark.parametrize("method", ["embed", "relevance", "entailment", "inference"])
def test_the_quick_lane_is_deferred(method):
    async def in_quick_lane():
        lanes.current_lane.set(lanes.Lane.QUICK)
        with pytest.raises(lanes.Deferred):
            await getattr(Models(), method)([])

    asyncio.run(in_quick_lane())


def test_a_missing_folder_is_looked_for_again(tmp_path, embedder_folder):
    models = Models(ModelSettings(embedder=str(tmp_path / "model")))
    with pytest.raises(ModelUnavailable, match=r"no such folder.*`embedder` under \[models\]"):
        embed(models, "hello")
    (tmp_path / "model").mkdir()
    with pytest.raises(ModelUnavailable, match=r"has no config\.json"):
        embed(models, "hello")
    (tmp_path / "model").rmdir()
    (tmp_path / "model").symlink_to(embedder_folder)
    assert embed(models, "hello").shape == (1, 384)


def test_broken_weights_name_the_model(tmp_path, embedder_folder):
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).write_bytes((embedder_folder / name).read_bytes())
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ModelUnavailable, match="could not be loaded"):
        embed(Models(ModelSettings(embedder=str(tmp_path))), "hello")


def test_an_embedder_is_no_reranker(embedder_folder):
    with pytest.raises(ModelUnavailable, match="not a cross-encoder"):
        asyncio.run(Models(ModelSettings(reranker=str(embedder_folder))).relevance([("a", "b")]))


def test_a_graph_is_built_once_and_can_be_run_as_an_export(tmp_path, monkeypatch, embedder_folder):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found = files.ModelSource("embedder", str(embedder_folder)).files()
    graph = files.graph_of(found)
    built = graph.stat().st_mtime_ns
    assert files.graph_of(found).stat().st_mtime_ns == built
    assert list(graph.parent.iterdir()) == [graph]

    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(embedder_folder / name)
    graph.rename(tmp_path / "model.onnx")
    vectors = embed(Models(ModelSettings(embedder=str(tmp_path))), "a dog", "a puppy", "a tax")
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_a_cached_model_needs_no_hub(embedder_folder, hub):
    assert files.ModelSource("embedder", ModelSettings().embedder).files().weights.exists()
    assert hub.requests == 0


def test_models_are_fetched_at_their_pinned_commits(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    defaults = ModelSettings()
    asked = {name: REVISIONS[name] for name in (defaults.embedder, defaults.reranker, defaults.nli)}
    for name, revision in (asked | {"some/model@v2": "v2", "some/model": "main"}).items():
        with pytest.raises(ModelUnavailable):
            files.ModelSource("nli", name).files()
        assert hub.last_path == f"/{name.partition('@')[0]}/resolve/{revision}/config.json"


def test_a_hub_failure_is_remembered_briefly(hub, monkeypatch):
    models = Models(ModelSettings(embedder="nobody/nothing"))
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match="download failed"):
            embed(models, "hello")
    assert hub.requests == 1

    monkeypatch.setattr(files, "HUB_RETRY_SECONDS", 0)
    hub.status = 404
    models = Models(ModelSettings(embedder="nobody/nothing"))
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match=r"the hub has no config\.json"):
            embed(models, "hello")
    assert hub.requests == 3


def test_concurrent_calls_share_a_batch_off_the_loop_and_are_cached(monkeypatch):
    batches = []

    def compute(items):
        batches.append((items, threading.current_thread()))
        return [np.array([len(item)]) for item in items]

    async def call(*groups):
        return await asyncio.gather(*map(batcher, groups))

    batcher = Batcher(compute)
    assert asyncio.run(call(["a", "bb"], ["bb", "ccc"])) == [[1, 2], [2, 3]]
    assert asyncio.run(call(["ccc"])) == [[3]]
    assert [items for items, _ in batches] == [["a", "bb", "ccc"]]
    assert batches[0][1] is not threading.current_thread()

    monkeypatch.setattr("spanscore.evaluators.models.batcher.CACHE_BYTES", 500)
    asyncio.run(call(["dddd"]))
    asyncio.run(call(["a", "dddd"]))
    assert batches[-1][0] == ["a"]


def test_a_crowd_of_calls_is_answered_in_rounds(monkeypatch):
    sizes = []

    def compute(items):
        sizes.append(len(items))
        return [np.array([int(item)]) for item in items]

    async def crowd():
        batcher = Batcher(compute)
        return await asyncio.gather(*(batcher([str(number)]) for number in range(10)))

    monkeypatch.setattr("spanscore.evaluators.models.batcher.ROUND_ITEMS", 4)
    assert asyncio.run(crowd()) == [[number] for number in range(10)]
    assert sizes == [4, 4, 2]


@pytest.mark.parametrize(
    "table",
    [
        {"embeder": "x"},
        {"api_key_env": "KEY"},
        {"base_url": "http://127.0.0.1/v1"},
        {"embedder": "x", "base_url": "127.0.0.1"},
        {"embedder": "x", "base_url": "http://127.0.0.1/v1", "api_key_env": "sk-secret"},
        {"threads": 0},
    ],
)
def test_bad_settings_are_refused(table):
    with pytest.raises(ValidationError) as refusal:
        ModelSettings(**table)
    assert "sk-secret" not in str(refusal.value)


def test_building_imports_nothing_heavy_and_running_sends_no_telemetry():
    script = """
import json, os, sys
from spanscore.evaluators.models import Models
Models()
heavy = sorted({"onnxruntime", "onnx", "openai", "huggingface_hub"} & set(sys.modules))
import asyncio
asyncio.run(Models().embed(["hello"]))
print(json.dumps([heavy, os.environ["ORT_DISABLE_TELEMETRY"]]))
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert json.loads(output) == [[], "1"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 400), st.integers(8, 60), st.integers(0, 7))
def test_windows_cover_everything_within_their_size(length, size, overlap):
    parts = windows(list(range(length)), size, overlap)
    assert {item for part in parts for item in part} == set(range(length))
    assert all(len(part) <= size for part in parts)


def test_a_brand_name_does_not_make_chinese_english():
    assert mostly_not_latin("iPhone 15 Pro 的价格是多少")
    assert not mostly_not_latin("Crème brûlée à São Paulo")
