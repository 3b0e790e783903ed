"""Keeps a monitor's sample fair while some scores wait for a model and others need none."""

from spanscore.storage.monitors.feed import WAITING, MonitoredResult

# One trace that is never scored must not hold up all that follow it.
_LONGEST_CONVOY = 100
_MOST_HELD = 20_000


class SampleOrder:
    """An evaluator may pass the plain cases at once and defer the doubtful ones, so under a
    backlog the results in hand look too good. Each result is therefore held until the waiting
    trace before it is scored, and whatever gets through has the usual mix of both kinds."""

    def __init__(self) -> None:
        # By the id of the waiting trace, the results of those that came after it.
        self._sample_order: dict[str, dict[str, MonitoredResult]] = {}
        self._leaders: dict[str, str] = {}
        self._latest: MonitoredResult | None = None

    def holds(self, trace_id: str) -> bool:
        return trace_id in self._sample_order or trace_id in self._leaders

    def admit(self, results: list[MonitoredResult]) -> list[MonitoredResult]:
        """Returns those that may be counted, among them any that were held before."""
        if not self._sample_order and all(result.status != WAITING for result in results):
            return results
        ready: list[MonitoredResult] = []
        for result in results:
            trace_id = result.trace_id
            if trace_id in self._leaders:
                # It changed while it was held, and so has yet to be counted.
                del self._sample_order[self._leaders.pop(trace_id)][trace_id]
                result = result._replace(is_repeat=False)
            if result.status == WAITING:
                self._sample_order.setdefault(trace_id, {})
                self._latest = result
            elif trace_id in self._sample_order:
                ready += [result, *self._disband(trace_id)]
            elif not self._hold(result):
                ready.append(result)
        while len(self._sample_order) + len(self._leaders) > _MOST_HELD:
            self._disband(next(iter(self._sample_order)))
        return ready

    def _hold(self, result: MonitoredResult) -> bool:
        leader = self._latest
        if leader is None or result.is_repeat or result.revision < leader.revision:
            return False
        convoy = self._sample_order.get(leader.trace_id)
        if convoy is None or len(convoy) >= _LONGEST_CONVOY:
            return False
        convoy[result.trace_id], self._leaders[result.trace_id] = result, leader.trace_id
        return True

    def _disband(self, leader_id: str) -> list[MonitoredResult]:
        convoy = self._sample_order.pop(leader_id)
        for trace_id in convoy:
            del self._leaders[trace_id]
        return list(convoy.values())
