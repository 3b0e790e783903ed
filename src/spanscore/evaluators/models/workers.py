"""Puts each configured model behind a worker of its own, so that one download stalls no other."""

import numpy as np

from spanscore.evaluators.models.batcher import Batcher
from spanscore.evaluators.models.cores import Cores
from spanscore.evaluators.models.local import CrossEncoder, Embedder, LocalModel
from spanscore.evaluators.models.remote import RemoteEmbedder
from spanscore.evaluators.models.settings import ModelSettings
from spanscore.evaluators.runner import ModelUnavailable


class Workers:
    def __init__(self, settings: ModelSettings) -> None:
        cores = Cores(settings.threads)
        embedder: Embedder | RemoteEmbedder
        if settings.base_url:
            embedder = RemoteEmbedder(settings.embedder, settings.base_url, settings.api_key_env)
        else:
            embedder = Embedder("embedder", settings.embedder, cores)
        reranker = CrossEncoder("reranker", settings.reranker, cores)
        nli = CrossEncoder("nli", settings.nli, cores)
        self._local = [each for each in (embedder, reranker, nli) if isinstance(each, LocalModel)]
        self._embed, self._rerank, self._entail = Batcher(embedder), Batcher(reranker), Batcher(nli)

    async def embed(self, texts: list[str]) -> np.ndarray:
        if not texts:
            return np.empty((0, 0), np.float32)
        vectors = np.array(await self._embed(texts))
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise ValueError("the embedder gave a zero or non-finite vector, which has no cosine")
        return np.asarray(vectors / lengths)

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
