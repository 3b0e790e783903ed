"""A tokenizer and an onnxruntime session: text in, the network's raw output back."""

from typing import NamedTuple

import numpy as np

from spanscore.evaluators.models.files import ModelFiles
from spanscore.evaluators.models.runtime import open_session
from spanscore.evaluators.models.settings import MULTILINGUAL_EMBEDDER
from spanscore.evaluators.models.texts import Unreadable, knows_other_scripts, mostly_not_latin
from spanscore.evaluators.wording import show


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class Network:
    def __init__(self, name: str, files: ModelFiles) -> None:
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

        self._session = open_session(files)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.gives_logits = len(self._session.get_outputs()[0].shape) == 2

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

    def run(self, tokens: Tokens) -> np.ndarray:
        """On the caller's thread. Any number of threads may call it at once."""
        ids, types = np.array(tokens, np.int64)[:, np.newaxis]
        feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": np.ones_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})
        return np.asarray(output[0][0])
