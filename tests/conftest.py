import pytest
from hypothesis import HealthCheck, settings

from support import browser
from support.process import Served

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    browser.report_skips(terminalreporter)


@pytest.fixture(scope="session")
def models():
    from spanscore.evaluators.models import Models

    return Models()


@pytest.fixture
def serve(tmp_path):
    """Starts a collector of the test's own."""
    started = []

    def start(*flags, **options):
        started.append(Served(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One collector with the default evaluators, for tests that look only at their own traces."""
    server = Served(tmp_path_factory.mktemp("shared"))
    yield server
    server.kill()
