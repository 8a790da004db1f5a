import pytest

from leverframe import agents


@pytest.fixture
def supervisor():
    with agents.in_process() as supervisor:
        yield supervisor


@pytest.fixture
def ran():
    """The commands that reached `bash`."""
    return []


@pytest.fixture
def bash(ran):
    def bash(command: str) -> str:
        """It only pretends."""
        ran.append(command)
        return f"ran {command}"

    return bash
