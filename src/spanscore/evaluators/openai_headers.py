"""The address and headers of a request through `openai`, for the judge and the embedding server."""

import os
from typing import Any
from urllib.parse import parse_qsl, urlsplit


def client_address(url: str) -> dict[str, Any]:
    """The library adds its path to the end of `base_url`, even after a query."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    return {"base_url": parts._replace(query="").geturl(), "default_query": query}


def request_headers(key: str | None, *, keep_ambient: bool = False) -> dict[str, Any]:
    """The library adds headers from the environment, which are meant for OpenAI's key alone."""
    import openai

    names = []
    if not keep_ambient:
        ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        names += ["OpenAI-Organization", "OpenAI-Project"]
    # Version 2 of the library tells names apart by their letter case.
    own = f"Bearer {key}" if key else openai.omit
    return {
        **{name: openai.omit for name in names if name != "Authorization"},
        "Authorization": own,
    }
