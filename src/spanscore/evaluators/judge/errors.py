"""Why there is no verdict."""


class NoVerdict(Exception):
    """The message is a sentence for the user."""


class JudgeUnavailable(NoVerdict):
    """The server is down, overloaded or silent, so other requests are likely to fail too."""
