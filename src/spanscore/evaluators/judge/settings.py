"""The `[judge]` table of the configuration."""

import ipaddress
import math
import os
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from spanscore.traces.model import Counts, Endpoint
from spanscore.traces.prices import price, stated_cost

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_DAILY_USD = 5.0
# For a model with no known price, which the default in dollars cannot hold back.
DEFAULT_DAILY_TOKENS = 5_000_000


class JudgeSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: int = Field(default=4, ge=1, le=256)
    # Seconds for one verdict, retries included.
    timeout: float = Field(default=45, gt=0)
    retries: int = Field(default=6, ge=0, le=10)
    daily_usd: float | None = Field(default=None, ge=0)
    daily_tokens: int | None = Field(default=None, ge=0)
    # US dollars per million tokens.
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    max_prompt_chars: int = Field(default=48_000, ge=1_000)
    max_output_tokens: int = Field(default=2_048, ge=16)
    cascade: bool = False

    @model_validator(mode="before")
    @classmethod
    def _holds_no_key(cls, table: Any) -> Any:
        if isinstance(table, dict) and "api_key" in table:
            raise ValueError(
                "keep the key in the environment, and name its variable in api_key_env"
            )
        return table

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an http or https URL, such as http://localhost:11434/v1")
        if "@" in parts.netloc:
            raise ValueError("must not hold a password; name the key's variable in api_key_env")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=path).geturl()

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        if self.daily_usd is not None and self.cost(1, 1) is None:
            raise ValueError(
                f"daily_usd cannot be enforced, as the price of {self.model!r} is unknown: set "
                "input_price and output_price (dollars per million tokens), or use daily_tokens"
            )
        # Either guess could send span content where the user did not mean it to go.
        if self.base_url is None and _ambient_url() != OPENAI_URL:
            raise ValueError(
                "OPENAI_BASE_URL is set, but only the configuration decides where span content "
                "goes: set base_url"
            )
        return self

    @property
    def url(self) -> str:
        return self.base_url or OPENAI_URL

    @property
    def daily_caps(self) -> tuple[float, float]:
        """In dollars and in tokens."""
        priced = self.cost(1, 1) is not None
        usd, tokens = (DEFAULT_DAILY_USD, math.inf) if priced else (math.inf, DEFAULT_DAILY_TOKENS)
        return (
            usd if self.daily_usd is None else self.daily_usd,
            tokens if self.daily_tokens is None else self.daily_tokens,
        )

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_openai(self) -> bool:
        parts = urlsplit(self.url)
        return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")

    @property
    def key_variable(self) -> str | None:
        """OPENAI_API_KEY goes to a third party only if the user has paired the two."""
        if self.api_key_env:
            return self.api_key_env
        trusted = self.is_openai or self.is_local or self.url == _ambient_url()
        return "OPENAI_API_KEY" if trusted else None

    def cost(
        self, input_tokens: int, output_tokens: int, stated: Counts | None = None
    ) -> float | None:
        """`stated` is the server's own account of a call, which may show a cache or a cost."""
        if self.input_price is None or self.output_price is None:
            counts = (stated or {}) | {"input": input_tokens, "output": output_tokens}
            return stated_cost(counts) or price(self.model, counts, Endpoint(server=self.url))
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


def _ambient_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")
