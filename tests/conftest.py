import pytest


@pytest.fixture(scope="session")
def models():
    from spanscore.evaluators.models import Models

    return Models()
