"""Why there is no verdict."""


class NoVerdict(Exception):
    """The message is a sentence for the user."""

    # Whether the same question may well get a verdict later.
    retry = False


class JudgeUnavailable(NoVerdict):
    """The server is down, overloaded or silent, so other requests are likely to fail too."""

    def __init__(self, message: str, *, retry: bool = True, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry, self.retry_after = retry, retry_after
