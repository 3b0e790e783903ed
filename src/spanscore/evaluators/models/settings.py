"""The `[models]` table of the configuration."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The commits on the hub that scores were measured with. Any other model follows `main`.
REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    MULTILINGUAL_EMBEDDER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


class ModelSettings(BaseModel):
    """Each model is a name on the Hugging Face hub, with an optional @revision, or a folder."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    embedder: str = Field(default=MULTILINGUAL_EMBEDDER, min_length=1)
    reranker: str = Field(default="cross-encoder/ms-marco-MiniLM-L6-v2", min_length=1)
    nli: str = Field(default="cross-encoder/nli-deberta-v3-xsmall", min_length=1)
    # The evaluators' own thresholds were fitted to this model, so name only a copy of it.
    multilingual: str = Field(default=MULTILINGUAL_EMBEDDER, min_length=1)
    # Makes `embedder` the name of a model on this OpenAI-compatible server.
    base_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    # The environment variable that holds that server's key. No other key is ever sent.
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    # Cores for inference. By default all, up to eight: the collector runs them at low priority.
    threads: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _endpoint_is_complete(self) -> Self:
        if self.api_key_env and not self.base_url:
            raise ValueError("api_key_env needs base_url, the server that the key is for")
        if self.base_url and "embedder" not in self.model_fields_set:
            raise ValueError("base_url needs embedder, the name of the model on that server")
        return self
