"""What the configuration file's tables share."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNIT_NAMES = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_LONGEST_SECONDS = 100 * 365 * 86_400


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def seconds_in(duration: object) -> float:
    found = re.fullmatch(rf"(\d+(?:\.\d+)?) ?({_UNIT_NAMES})", str(duration).strip().lower())
    seconds = float(found[1]) * _UNIT_SECONDS[found[2][0]] if found else 0
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise ValueError(f'{duration!r} is not a duration such as "30s", "15m", "2h" or "7d"')
    return seconds


# Written as "15m", and held in seconds.
Duration = Annotated[float, BeforeValidator(seconds_in)]

# From `service`, `model` or an attribute's name to the value, or values, that a trace must have.
Filter = dict[str, str | bool | int | float | list[str | bool | int | float]]
