import pytest

from support.embedded_server import embed  # noqa: F401
from support.labelled_traces import JUDGE, POLITE, naive_judge
from support.mock_openai import MockOpenAI
from support.process import Served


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
