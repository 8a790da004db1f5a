import pytest

from leverframe import agents


@pytest.fixture
def supervisor():
    with agents.in_process() as supervisor:
        yield supervisor
