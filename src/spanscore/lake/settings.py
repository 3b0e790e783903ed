"""The configuration's `[lake]` table."""

from spanscore.configuring import Table


class LakeSettings(Table):
    path: str
