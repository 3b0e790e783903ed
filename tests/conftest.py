import gc
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from spanscore.storage.query.plan_check import PlanChecker
from support import browser
from support.process import Served

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# These begin first, so that the last to finish is a short one.
SLOWEST = ["scoring", "evaluators", "dashboard", "lake", "storage", "cli", "collector", "monitors"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests run in one process, which starts their collectors and models once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    ranks = {folder: rank for rank, folder in enumerate(SLOWEST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


def pytest_collection_finish():
    """Otherwise each full collection of garbage walks every module and test."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_terminal_summary(terminalreporter):
    browser.report_skips(terminalreporter)


class SharedPlanChecker(PlanChecker):
    def close(self):
        """Its process ends with its input, when the tests do."""


@pytest.fixture(scope="session", autouse=True)
def one_plan_checker():
    """It holds no data, so the collectors in this process need not each start their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spanscore.service.collector.PlanChecker", cache(SharedPlanChecker))
        yield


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
