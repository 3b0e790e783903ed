"""The headers of a request through `openai`, for the judge and the embedding server."""

import os
from typing import Any


def request_headers(key: str | None, *, keep_ambient: bool = False) -> dict[str, Any]:
    """The library adds headers from the environment, which are meant for OpenAI's key alone."""
    import openai

    names = []
    if not keep_ambient:
        ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        names += ["OpenAI-Organization", "OpenAI-Project"]
    omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
    return {**omitted, "Authorization": f"Bearer {key}" if key else openai.omit}
