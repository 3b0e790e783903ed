"""Puts pydantic's complaint about a configuration or a request into one line, with a way out."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], given: Any) -> Model:
    """For the body of a request."""
    try:
        return model.model_validate({} if given is None else given)
    except ValidationError as error:
        raise InputError(describe(error, model)) from None


def describe(error: ValidationError, model: type[BaseModel]) -> str:
    # A misspelt key also makes the right one missing, and is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    kind, given, location = problem["type"], problem["input"], problem["loc"]
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in location)
    owner = _owner(model, location[:-1])
    if kind == "extra_forbidden" and owner:
        key = str(location[-1])
        return f"there is no setting {place}. {_way_out(key, owner, model)}"
    if kind == "missing":
        return f"{place} is missing. Add it."
    if kind == "string_pattern_mismatch":
        return f"{place} may hold only letters, digits and underscores."
    if kind == "literal_error":
        choices = re.findall("'([^']*)'", str(problem.get("ctx", {}).get("expected")))
        return f"{place} cannot be {given!r}. {suggestion(str(given), choices)}"
    if len(location) == 1 and owner and any(_models(owner.model_fields[place].annotation)):
        if kind == "list_type":
            return f"{place} is a list of tables. Write [[{place}]], with two pairs of brackets."
        if kind == "model_type":
            return f"{place} is one table. Write [{place}], with its keys on the lines below."
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _way_out(key: str, owner: type[BaseModel], top: type[BaseModel]) -> str:
    hint = suggestion(key, owner.model_fields)
    for name, field in top.model_fields.items():
        if any(key in table.model_fields for table in _models(field.annotation)):
            header = f"[[{name}]]" if get_origin(field.annotation) is list else f"[{name}]"
            return (
                hint if hint.endswith("?") and owner is not top else f"It belongs under {header}."
            )
    return hint


def _owner(model: type[BaseModel], path: tuple[int | str, ...]) -> type[BaseModel] | None:
    found: type[BaseModel] | None = model
    for part in path:
        if found and isinstance(part, str):
            field = found.model_fields.get(part)
            found = next(_models(field.annotation), None) if field else None
    return found


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)
