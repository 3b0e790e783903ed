"""Errors that any layer may raise. Each message is one line that names the cause."""


class InputError(ValueError):
    """Bad usage or input: a 400 from the API, and exit code 2 from a command."""


class ServerError(Exception):
    """A collector could not be reached, or refused."""


class BadInput(ServerError, ValueError):
    """A collector found fault with what it was asked."""
