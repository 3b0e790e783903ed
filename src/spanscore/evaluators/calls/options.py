"""Checks on the options of the evaluators of tool calls."""


def check_choice(option: str, value: object, *allowed: str) -> None:
    if value not in allowed:
        raise ValueError(f"{option} must be {' or '.join(map(repr, allowed))}, not {value!r}")
