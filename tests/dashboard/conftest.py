import pytest

from support.browser import screen, tab, window  # noqa: F401
from support.embedded_server import embed  # noqa: F401
from support.pages import bad_release
from support.process import Served

# Given ground truth, these need no model.
EVALUATORS = "function_choice,parameter_extraction,retrieval_relevance"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One collector for all the pages' tests, each of which has a service of its own."""
    server = Served(tmp_path_factory.mktemp("site"), "--evaluators", EVALUATORS)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def complaint(site):
    """The service `released`, and the turns of its one conversation."""
    return bad_release(site, "released")
