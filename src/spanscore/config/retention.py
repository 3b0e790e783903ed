"""The configuration's `[retention]` table."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from spanscore.util.config_types import Duration, StrictModel

# An empty database takes some megabytes, and its log some more.
_SMALLEST_BYTES = 20 * 10**6


def bytes_in(size: object) -> int:
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([mgt])(i?)b?", str(size).strip().lower())
    if not found:
        raise ValueError(f'{size!r} is not a size such as "500MB" or "20GB"')
    count = float(found[1]) * (1024 if found[3] else 1000) ** (2 + "mgt".index(found[2]))
    if count < _SMALLEST_BYTES:
        raise ValueError(f"{size!r} is under {_SMALLEST_BYTES // 10**6} MB, the smallest size")
    return int(count)


class Retention(StrictModel):
    max_age: Duration | None = None
    max_size: Annotated[int, BeforeValidator(bytes_in)] | None = None
    keep_labelled: bool = True
    keep_experiments: bool = True
    keep_refused: bool = True
