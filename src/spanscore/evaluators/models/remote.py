"""Embeddings from an OpenAI-compatible server."""

import os
from typing import TYPE_CHECKING

import numpy as np

from spanscore.evaluators.models.batcher import Results
from spanscore.evaluators.models.files import first_line
from spanscore.evaluators.models.texts import windows
from spanscore.evaluators.openai_headers import client_address, request_headers
from spanscore.evaluators.runner import ModelUnavailable

if TYPE_CHECKING:
    from openai import OpenAI

# Local servers commonly stop at 512 tokens, and some cut longer input without a word.
WINDOW_CHARACTERS = 1500
INPUTS_PER_REQUEST = 64
TIMEOUT_SECONDS = 30.0
_PLAIN_TEXT = "hello"


class RemoteEmbedder:
    def __init__(self, model: str, base_url: str, api_key_env: str | None) -> None:
        self._model, self._base_url, self._api_key_env = model, base_url, api_key_env
        self._client: OpenAI | None = None

    def __call__(self, texts: list[str]) -> Results:
        # The API refuses an empty string.
        split = [windows(text or "(empty)", WINDOW_CHARACTERS) for text in texts]
        inputs = list(dict.fromkeys(part for parts in split for part in parts))
        vectors: dict[str, np.ndarray | Exception] = {}
        for first in range(0, len(inputs), INPUTS_PER_REQUEST):
            batch = inputs[first : first + INPUTS_PER_REQUEST]
            vectors.update(zip(batch, self._request(batch), strict=True))
        return [_pooled([vectors[part] for part in parts]) for parts in split]

    def _request(self, inputs: list[str], *, takes_plain_text: bool = False) -> Results:
        import openai

        try:
            reply = self._connect().embeddings.create(
                model=self._model, input=inputs, extra_headers=request_headers(self._key())
            )
        except openai.APIStatusError as error:
            status = error.status_code
            # llama.cpp answers 500 to a text that exceeds its batch.
            is_refusal = status in (400, 413, 422) or "too large" in error.message
            if not is_refusal or inputs == [_PLAIN_TEXT]:
                raise self._unavailable(f"it answered {status}: {self._said(error)}") from error
            # Some servers answer 400 to a wrong key or model, which no text is to blame for.
            if not takes_plain_text:
                self._request([_PLAIN_TEXT])
            if len(inputs) == 1:
                return [ValueError(f"the embedding server refused the text: {self._said(error)}")]
            # One bad text must not fail those that happened to be sent with it.
            half = len(inputs) // 2
            parts = (inputs[:half], inputs[half:])
            return [row for part in parts for row in self._request(part, takes_plain_text=True)]
        except openai.APIConnectionError as error:
            raise self._unavailable("it could not be reached in time") from error
        except (ValueError, AttributeError) as error:
            raise self._unavailable("its reply held no embeddings") from error
        rows = sorted(reply.data, key=lambda row: row.index or 0)
        if len(rows) != len(inputs):
            raise ValueError(f"the server gave {len(rows)} embeddings for {len(inputs)} texts")
        return [np.array(row.embedding, np.float32) for row in rows]

    def _said(self, error: Exception) -> str:
        key = self._key()
        return first_line(Exception(str(error).replace(key, "[key]"))) if key else first_line(error)

    def _connect(self) -> "OpenAI":
        import openai

        if self._client is None:
            self._client = openai.OpenAI(
                api_key="set for each request",
                **client_address(self._base_url),
                timeout=openai.Timeout(TIMEOUT_SECONDS, connect=5.0),
                # The collector tries again later, without holding up other scores.
                max_retries=1,
            )
        return self._client

    def _key(self) -> str | None:
        if not self._api_key_env:
            return None
        key = os.environ.get(self._api_key_env, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise self._unavailable(f"the variable {self._api_key_env} holds no usable key")
        return key

    def _unavailable(self, cause: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"The embedding server gave no vectors for '{self._model}': {cause}. Check that it is "
            "running, and `base_url`, `embedder` and `api_key_env` under [models]."
        )


def _pooled(parts: list[np.ndarray | Exception]) -> np.ndarray | Exception:
    errors = [part for part in parts if isinstance(part, Exception)]
    return errors[0] if errors else np.array(parts).mean(axis=0)
