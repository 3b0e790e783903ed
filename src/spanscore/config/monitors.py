"""The configuration's `[[monitor]]` and `[alerts]` tables."""

import os
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from spanscore.util.config_types import Duration, Filter, StrictModel

Metric = Literal["pass_rate", "mean", "error_rate", "latency", "cost", "silence"]

_LIMITS: dict[str, Metric] = {
    "min_pass_rate": "pass_rate",
    "min_mean": "mean",
    "max_error_rate": "error_rate",
    "max_latency": "latency",
    "max_cost": "cost",
    "max_silence": "silence",
}
# Keys that people expect, and for which the nearest spelling would mislead.
_SLIPS = {
    "service": 'Write filter = { service = "shop" }',
    "model": 'Write filter = { model = "gpt-4o" }',
    "min_samples": "A monitor waits by itself until its sample shows a fall",
}


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isascii() or not url.isprintable() or " " in url:
        # The URL itself is not shown, since it may be a secret.
        raise ValueError("this is not a URL such as https://example.com/path")
    return url


def _secret_address(url: SecretStr) -> SecretStr:
    given = url.get_secret_value().strip()
    if variable := re.fullmatch(r"\$\{?(\w+)\}?", given):
        given = os.environ.get(variable[1], "").strip()
        if not given:
            raise ValueError(f"the environment variable {variable[1]} is not set")
    return SecretStr(_web_address(given))


Webhook = Annotated[SecretStr, AfterValidator(_secret_address)]


class MonitorSettings(StrictModel):
    name: str | None = Field(default=None, min_length=1, max_length=200)
    score: str | None = Field(default=None, min_length=1)
    tool: str | None = Field(default=None, min_length=1, max_length=100)
    metric: Metric | None = None
    filter: Filter = {}
    window: Duration = 900
    baseline: Duration = 86_400
    min_pass_rate: float | None = Field(default=None, gt=0, le=1)
    min_mean: float | None = None
    best_score: float = Field(default=1, gt=0)
    max_error_rate: float | None = Field(default=None, ge=0, lt=1)
    max_latency: Duration | None = None
    percentile: float = Field(default=95, ge=50, lt=100)
    max_cost: float | None = Field(default=None, gt=0)
    max_silence: Duration | None = None
    webhook: Webhook | None = None

    @property
    def watched(self) -> Metric:
        usual: Metric = "error_rate" if self.tool else "pass_rate"
        return self.metric or next((_LIMITS[key] for key in self._limits()), usual)

    @model_validator(mode="before")
    @classmethod
    def _has_no_likely_slip(cls, given: object) -> object:
        for key, advice in _SLIPS.items():
            if isinstance(given, dict) and key in given:
                raise ValueError(f"there is no setting {key}. {advice}")
        return given

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        limits, watched = self._limits(), self.watched
        if len(limits) > 1:
            raise ValueError(f"{' and '.join(limits)} each need a [[monitor]] of their own")
        if limits and _LIMITS[limits[0]] != watched:
            raise ValueError(f'{limits[0]} does not go with metric = "{watched}"')
        if limits and "baseline" in self.model_fields_set:
            raise ValueError(f"give {limits[0]} or baseline, not both")
        if self.tool and (watched != "error_rate" or self.score):
            raise ValueError(
                "a monitor with a tool watches its errors: give max_error_rate or none"
            )
        if watched in ("pass_rate", "mean") and not self.score:
            raise ValueError('name what to watch, as score = "function_choice" or metric = "cost"')
        if watched not in ("pass_rate", "mean") and self.score:
            raise ValueError(f"{watched} is a property of traces, and takes no score")
        if watched == "silence" and not limits:
            raise ValueError('say how long a silence may last, as max_silence = "10m"')
        if "percentile" in self.model_fields_set and self.max_latency is None:
            raise ValueError("percentile needs max_latency")
        if self.min_mean is not None and self.min_mean > self.best_score:
            raise ValueError(
                f"min_mean is above {self.best_score:g}: set best_score to the top of the scale"
            )
        return self

    def _limits(self) -> list[str]:
        return [key for key in _LIMITS if getattr(self, key) is not None]


class AlertSettings(StrictModel):
    webhook: Webhook | None = None
    public_url: Annotated[str, AfterValidator(_web_address)] | None = None
    baselines: bool = True
    issues: bool = True
    max_backlog: Duration = 120
    max_failure_rate: float = Field(default=0.1, ge=0, lt=1)
