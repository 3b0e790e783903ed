"""Models that run in this process. Text longer than a model's window is read window by window."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from spanscore.evaluators.models.batcher import Results
from spanscore.evaluators.models.cores import Cores
from spanscore.evaluators.models.files import ModelSource, first_line
from spanscore.evaluators.models.network import Network, Tokens
from spanscore.evaluators.models.texts import UnreadableText, windows
from spanscore.evaluators.runner import ModelUnavailable
from spanscore.util.machine import return_freed_memory

MAX_WINDOW_PAIRS = 256
_SPECIAL_TOKENS = 4

Item = TypeVar("Item")


class LocalModel:
    gives_logits: bool

    def __init__(self, setting: str, name: str, cores: Cores) -> None:
        self._source, self._cores = ModelSource(setting, name), cores
        self._network: Network | None = None
        self._loading = threading.Lock()

    def load(self) -> Network:
        with self._loading:
            if self._network is None:
                try:
                    network = Network(self._source.name, self._source.files())
                except ModelUnavailable:
                    raise
                except Exception as error:
                    raise self._source.unavailable(first_line(error)) from error
                if network.gives_logits != self.gives_logits:
                    kind = "a cross-encoder" if self.gives_logits else "an embedding model"
                    raise self._source.unavailable(f"it is not {kind}")
                self._network = network
                return_freed_memory()
            return self._network

    def _by_window(
        self,
        items: Sequence[Item],
        split: Callable[[Item], list[Tokens]],
        summarise: Callable[[np.ndarray], np.ndarray],
        pool: Callable[[np.ndarray], np.ndarray],
    ) -> Results:
        network = self.load()

        def read(item: Item) -> np.ndarray | UnreadableText:
            try:
                return pool(np.array([summarise(network.run(each)) for each in split(item)]))
            except UnreadableText as error:
                return error

        return self._cores.map(read, items)


class Embedder(LocalModel):
    gives_logits = False

    def __call__(self, texts: list[str]) -> Results:
        network = self.load()
        config = network.config
        window = config.get("max_seq_length") or min(256, config["max_position_embeddings"])

        def split(text: str) -> list[Tokens]:
            parts = windows(network.read(text), window - _SPECIAL_TOKENS)
            return [network.framed(part) for part in parts]

        def summarise(tokens: np.ndarray) -> np.ndarray:
            return np.array(tokens[0] if config.get("pooling_mode_cls_token") else tokens.mean(0))

        return self._by_window(texts, split, summarise, lambda vectors: vectors.mean(axis=0))


class CrossEncoder(LocalModel):
    """Reads two texts together. It gives a logit, or the chances of entailment and contradiction.

    Each is the highest that any window gave.
    """

    gives_logits = True

    def __call__(self, pairs: list[tuple[str, str]]) -> Results:
        network = self.load()
        room = min(512, network.config["max_position_embeddings"]) - _SPECIAL_TOKENS
        labels = {name.lower(): int(at) for at, name in network.config.get("id2label", {}).items()}

        def split(pair: tuple[str, str]) -> list[Tokens]:
            first, second = map(network.read, pair)
            firsts = windows(first, max(room // 2, room - len(second)), room // 8)
            seconds = windows(second, room - len(firsts[0]), room // 8)
            if len(firsts) * len(seconds) > MAX_WINDOW_PAIRS:
                raise UnreadableText(
                    f"Texts of {len(first):,} and {len(second):,} tokens are too long to compare."
                )
            return [network.framed(one, other) for one in firsts for other in seconds]

        def summarise(logits: np.ndarray) -> np.ndarray:
            if len(logits) == 1:
                return logits
            odds = np.exp(logits - logits.max())
            if "entailment" not in labels:
                return np.array([logits[-1] - logits[0]])
            against = odds[labels["contradiction"]] if "contradiction" in labels else 0
            return np.array([odds[labels["entailment"]] / odds.sum(), against / odds.sum()])

        return self._by_window(pairs, split, summarise, lambda scores: scores.max(axis=0))
