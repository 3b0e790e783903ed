"""What the configuration file's tables share."""

import difflib
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from spanscore.util.errors import InputError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNIT_NAMES = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_LONGEST_SECONDS = 100 * 365 * 86_400


class StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def seconds_in(duration: object) -> float:
    found = re.fullmatch(rf"(\d+(?:\.\d+)?) ?({_UNIT_NAMES})", str(duration).strip().lower())
    seconds = float(found[1]) * _UNIT_SECONDS[found[2][0]] if found else 0
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise ValueError(f'{duration!r} is not a duration such as "30s", "15m", "2h" or "7d"')
    return seconds


def moment(text: str) -> datetime:
    """A time in ISO 8601, UTC unless it says otherwise; or a duration, for that long ago."""
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    try:
        return datetime.now(UTC) - timedelta(seconds=seconds_in(text))
    except ValueError:
        message = f"{text!r} is neither a time such as 2026-01-31T09:00 nor an age such as 2h or 7d"
        raise InputError(message) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to follow the complaint that `word` is unknown."""
    choices = list(known)
    return did_you_mean(word, choices) or f"There are: {', '.join(choices)}."


def did_you_mean(word: str, choices: list[str]) -> str | None:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    close = close or [choice for choice in choices if word.lower() in choice.split("_")][:1]
    return f"Did you mean {close[0]}?" if close else None


# Written as "15m", and held in seconds.
Duration = Annotated[float, BeforeValidator(seconds_in)]
Moment = Annotated[datetime, BeforeValidator(lambda given: moment(str(given)))]


def _flat_filter(given: object, prefix: str = "") -> dict[str, object]:
    """TOML reads `user.tier = "gold"` as a table inside a table."""
    if not isinstance(given, dict):
        raise ValueError('write a table, such as { service = "shop", "user.tier" = "gold" }')
    flat: dict[str, object] = {}
    for key, wanted in given.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if isinstance(wanted, dict):
            flat |= _flat_filter(wanted, f"{prefix}{key}.")
        elif values and all(isinstance(value, str | int | float) for value in values):
            flat[f"{prefix}{key}"] = wanted
        else:
            raise ValueError(
                f"{prefix}{key} must be text, a number, true or false, or a list of them"
            )
    return flat


_Value = str | bool | int | float
# From `service`, `model` or an attribute's name to the value, or values, that a trace must have.
Filter = Annotated[dict[str, _Value | list[_Value]], BeforeValidator(_flat_filter)]
