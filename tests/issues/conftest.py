import pytest

from support.embedded_server import Embedded
from support.issues import Service


@pytest.fixture(scope="session")
def tracker(tmp_path_factory):
    server = Embedded(tmp_path_factory.mktemp("issues"), "function_choice")
    yield server
    server.stop()


@pytest.fixture
def service(tracker, request):
    return Service(tracker, request.node.name[-40:])
