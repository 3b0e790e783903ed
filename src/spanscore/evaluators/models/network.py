"""A tokenizer and an onnxruntime session: text in, the network's raw output back."""

import threading
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spanscore.evaluators.explanations import show
from spanscore.evaluators.models.files import ModelFiles
from spanscore.evaluators.models.runtime import open_session
from spanscore.evaluators.models.settings import MULTILINGUAL_EMBEDDER
from spanscore.evaluators.models.texts import UnreadableText, knows_other_scripts, mostly_not_latin

# Enough of a vocabulary to tell which scripts it has.
_SAMPLED_TOKENS = 2000
# Attention's memory grows with the square of the length, so few long sequences run at once.
_LONG_TOKENS = 256
_long_turns = threading.BoundedSemaphore(2)


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class Network:
    def __init__(self, name: str, files: ModelFiles) -> None:
        self.name, self.config = name, files.config
        self._tokenizer = _tokenizer(files.tokenizer)
        unknown = map(self._tokenizer.token_to_id, ("[UNK]", "<unk>"))
        self._unknown = next((each for each in unknown if each is not None), -1)
        size = self._tokenizer.get_vocab_size()
        sample = map(self._tokenizer.id_to_token, range(0, size, 1 + size // _SAMPLED_TOKENS))
        self._multilingual = knows_other_scripts(filter(None, sample))
        self._marker = self.read("a")
        self._frames = self._tokenizer.encode_batch(["a", ("a", "a")])

        self._session = open_session(files)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.gives_logits = len(self._session.get_outputs()[0].shape) == 2

    def read(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        if not self._multilingual and mostly_not_latin(text):
            raise UnreadableText(
                f"The model '{self.name}' reads only English, and not {show(text, 40)}. For other "
                f'languages set embedder = "{MULTILINGUAL_EMBEDDER}" under [models].'
            )
        if ids.count(self._unknown) * 2 > len(ids):
            raise UnreadableText(f"The model '{self.name}' has no words for {show(text, 40)}.")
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
        with _long_turns if len(tokens.ids) > _LONG_TOKENS else nullcontext():
            output = self._session.run(None, {name: feed[name] for name in self._inputs})
        return np.asarray(output[0][0])


def _tokenizer(path: Path) -> Any:
    """With no padding or truncation. transformers and litellm need tokenizers before 1.0."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
