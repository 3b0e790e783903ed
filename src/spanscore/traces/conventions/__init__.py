"""A reader for each convention. A module here that defines `CONVENTION` is found by itself."""

from importlib import import_module
from pkgutil import iter_modules

from spanscore.traces.convention import Convention

CONVENTIONS: tuple[Convention, ...] = tuple(
    sorted(
        (import_module(f"{__name__}.{found.name}").CONVENTION for found in iter_modules(__path__)),
        key=lambda convention: convention.shared,
    )
)
