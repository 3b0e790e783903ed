"""What a check without ground truth reports."""

from typing import NamedTuple


class Finding(NamedTuple):
    """`uncertain` marks an inference that a judge could overturn."""

    fault: str
    uncertain: bool = False
