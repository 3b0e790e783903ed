"""The configuration's `[[monitor]]` and `[alerts]` tables."""

from spanscore.configuring import Table


class MonitorSettings(Table):
    pass


class AlertSettings(Table):
    pass
