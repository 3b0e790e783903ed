import pytest

from tests.embedded import embed  # noqa: F401
from tests.labels.labelled import JUDGE, POLITE, naive_judge
from tests.mock_openai import MockOpenAI
from tests.running import Served


@pytest.fixture(scope="session")
def judge():
    with MockOpenAI(naive_judge) as mock:
        yield mock


@pytest.fixture(scope="session")
def server(tmp_path_factory, judge):
    """Tests keep apart by giving their scores and services names of their own."""
    config = JUDGE.format(url=judge.url) + POLITE + 'filter = { service = "judged" }\n'
    served = Served(tmp_path_factory.mktemp("labels"), "--evaluators", "none", config=config)
    yield served
    served.kill()
