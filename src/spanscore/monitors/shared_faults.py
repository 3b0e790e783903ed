"""Tells when one fault has moved several monitors, so that it sends one message.

A monitor follows another if most of what is wrong with its traces is in the other's bad traces.
"""

import math
from collections.abc import Sequence

from spanscore.monitors.monitor import Monitor
from spanscore.monitors.trend import Trend

# A follower is judged by this many of its latest traces.
_LATEST_TRACES = 100
# In standard errors. It is looked at every few seconds, so it must be well past chance.
_CLEAR_EXCESS = 3


def leader_of(monitor: Monitor, monitors: Sequence[Monitor]) -> Monitor | None:
    """For a monitor that is about to fire: the one whose open alert accounts for that, if any."""
    best, most = None, 0.0
    for other in monitors:
        if other.alert_id and other.leader is None and (parts := _split(monitor, other)):
            shared, own = map(sum, parts)
            if shared > max(own, most):
                best, most = other, shared
    return best


def has_own_fault(follower: Monitor, leader: Monitor) -> bool:
    """Whether its latest traces are clearly bad even without the leader's bad ones."""
    if not (parts := _split(follower, leader, _LATEST_TRACES)):
        return True
    shared, own = parts
    return sum(own) > max(sum(shared), _CLEAR_EXCESS * math.hypot(*own))


def _split(
    monitor: Monitor, other: Monitor, latest: int = 0
) -> tuple[list[float], list[float]] | None:
    """The monitor's excess losses in the other's bad traces, and in the rest. 0 takes all."""
    if not (isinstance(monitor, Trend) and isinstance(other, Trend)):
        return None
    # An evaluator that breaks is another fault than an agent that errs, even on the same traces.
    if monitor.measure.telling_status != other.measure.telling_status:
        return None
    bad, excess = other.bad_traces(), list(monitor.excess_losses().items())[-latest:]
    shared = [loss for trace_id, loss in excess if trace_id in bad]
    return shared, [loss for trace_id, loss in excess if trace_id not in bad]
