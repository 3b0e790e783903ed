import pytest

from support.local_collector import Local
from support.own_evaluators import AS_TOLD, KINDS, OBJECTS, TOOLS, WAITS, WHOLE


@pytest.fixture(scope="package")
def collector(tmp_path_factory):
    with Local(
        tmp_path_factory.mktemp("own"), score=[AS_TOLD, KINDS, OBJECTS, WAITS, WHOLE], tools=TOOLS
    ) as collector:
        yield collector
