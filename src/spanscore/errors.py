"""The error that any layer may raise for bad usage or input."""


class InputError(ValueError):
    """One line that names the cause: a 400 from the API, and exit code 2 from a command."""
