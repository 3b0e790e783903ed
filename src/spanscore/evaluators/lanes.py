"""Keeps cheap scores from waiting for slow ones.

The collector runs every built-in evaluator in its quick lane first. Code that is about to do slow
work calls `require`, which ends the attempt there and has it repeated in the slower lane.
"""

from contextvars import ContextVar
from enum import IntEnum


class Lane(IntEnum):
    """A lane may also do the work of those before it."""

    QUICK = 0
    MODEL = 1
    JUDGE = 2
    CUSTOM = 3


current_lane: ContextVar[Lane] = ContextVar("current_lane", default=Lane.CUSTOM)


class Deferred(BaseException):
    """Not an `Exception`, so that an evaluator's own error handling lets it through."""

    def __init__(self, lane: Lane) -> None:
        self.lane = lane


def require(lane: Lane) -> None:
    if current_lane.get() < lane:
        raise Deferred(lane)
