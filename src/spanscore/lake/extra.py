"""The libraries that only some users need."""

from importlib.util import find_spec

from spanscore.util.errors import InputError


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise InputError(
            f"{purpose} needs {library}, which comes with the lake extra: "
            "pip install 'spanscore[lake]'"
        )
