"""A tokenizer and an onnxruntime session: text in, the network's raw output back."""

import atexit
import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanscore.evaluators.models.files import ModelFiles, graph_of
from spanscore.evaluators.models.settings import MULTILINGUAL_EMBEDDER
from spanscore.evaluators.models.texts import Unreadable, knows_other_scripts, mostly_not_latin
from spanscore.evaluators.wording import show

BATCH_TOKENS = 512

# Networks take turns, so that together they keep to `threads`. The exit takes a turn too:
# a daemon thread that returns from native code into a closing interpreter aborts the process.
_turn = threading.Lock()
atexit.register(_turn.acquire, timeout=5)


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class Network:
    def __init__(self, name: str, files: ModelFiles, threads: int | None) -> None:
        # onnxruntime reports usage to its maker unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self.name, self.config = name, files.config
        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        vocabulary = self._tokenizer.get_vocab()
        self._unknown = vocabulary.get("[UNK]", vocabulary.get("<unk>", -1))
        self._multilingual = knows_other_scripts(vocabulary)
        self._marker = self.read("a")
        self._frames = [self._tokenizer.encode(texts) for texts in ("a", ("a", "a"))]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or max(1, min(4, (os.cpu_count() or 1) // 2))
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            graph_of(files), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.gives_logits = len(self._session.get_outputs()[0].shape) == 2
        # An export may be quantised over a whole batch, and its scores would then not repeat.
        self._batch_tokens = 0 if files.weights.suffix == ".onnx" else BATCH_TOKENS

    def read(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        if not self._multilingual and mostly_not_latin(text):
            raise Unreadable(
                f"The model '{self.name}' reads only English, and not {show(text, 40)}. For other "
                f'languages set embedder = "{MULTILINGUAL_EMBEDDER}" under [models].'
            )
        if ids.count(self._unknown) * 2 > len(ids):
            raise Unreadable(f"The model '{self.name}' has no words for {show(text, 40)}.")
        return ids

    def framed(self, *parts: list[int]) -> Tokens:
        """One or two runs of tokens, among the special tokens that the model expects."""
        frame, remaining = self._frames[len(parts) - 1], iter(parts)
        tokens = Tokens([], [])
        for token, kind in zip(frame.ids, frame.type_ids, strict=True):
            run = next(remaining) if token == self._marker[0] else [token]
            tokens.ids.extend(run)
            tokens.types.extend([kind] * len(run))
        return tokens

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[int, np.ndarray]]:
        """Each sequence's index and output. Only equal lengths share a batch: none is padded."""
        by_length = defaultdict(list)
        for index, tokens in enumerate(sequences):
            by_length[len(tokens.ids)].append(index)
        for length, indices in sorted(by_length.items()):
            size = max(1, self._batch_tokens // length)
            for batch in (indices[at : at + size] for at in range(0, len(indices), size)):
                ids, types = np.array([sequences[i] for i in batch], np.int64).swapaxes(0, 1)
                feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": ids * 0 + 1}
                with _turn:
                    output = self._session.run(None, {name: feed[name] for name in self._inputs})
                yield from zip(batch, output[0], strict=True)
