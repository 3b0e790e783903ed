"""Puts each configured model behind a worker of its own, so that one download stalls no other."""

import numpy as np

from spanscore.evaluators.models.batcher import Batcher
from spanscore.evaluators.models.cores import Cores
from spanscore.evaluators.models.local import CrossEncoder, Embedder, LocalModel
from spanscore.evaluators.models.remote import RemoteEmbedder
from spanscore.evaluators.models.settings import MULTILINGUAL_EMBEDDER, ModelSettings
from spanscore.evaluators.runner import ModelUnavailable


class Workers:
    def __init__(self, settings: ModelSettings) -> None:
        cores = Cores(settings.threads)
        multilingual = Embedder("multilingual", settings.multilingual, cores)
        embedder: Embedder | RemoteEmbedder
        if settings.base_url:
            embedder = RemoteEmbedder(settings.embedder, settings.base_url, settings.api_key_env)
        else:
            embedder = Embedder("embedder", settings.embedder, cores)
        reranker = CrossEncoder("reranker", settings.reranker, cores)
        nli = CrossEncoder("nli", settings.nli, cores)
        # By default one model serves as both embedders, and is loaded once.
        if not settings.base_url and settings.embedder in (
            settings.multilingual,
            MULTILINGUAL_EMBEDDER,
        ):
            embedder = multilingual
        models = dict.fromkeys((embedder, multilingual, reranker, nli))
        self._local = [each for each in models if isinstance(each, LocalModel)]
        self._meaning = Batcher(multilingual)
        self._embed = self._meaning if embedder is multilingual else Batcher(embedder)
        self._rerank, self._entail = Batcher(reranker), Batcher(nli)

    async def embed(self, texts: list[str]) -> np.ndarray:
        return _unit_rows(await self._embed(texts) if texts else [])

    async def meaning(self, texts: list[str]) -> np.ndarray:
        return _unit_rows(await self._meaning(texts) if texts else [])

    async def relevance(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return _columns(await self._rerank(pairs), 1, "reranker")[:, 0]

    async def inference(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        return _columns(await self._entail(pairs), 2, "nli")

    def fetch(self) -> None:
        for model in self._local:
            model.load()


def _columns(rows: list[np.ndarray], count: int, setting: str) -> np.ndarray:
    if rows and len(rows[0]) != count:
        raise ModelUnavailable(f"`{setting}` under [models] names a model for another task.")
    return np.array(rows).reshape(-1, count)


def _unit_rows(rows: list[np.ndarray]) -> np.ndarray:
    if not rows:
        return np.empty((0, 0), np.float32)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("the embedder gave a zero or non-finite vector, which has no cosine")
    return np.asarray(rows / lengths)
