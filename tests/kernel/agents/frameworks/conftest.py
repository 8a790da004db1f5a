import pytest

from tests.support.agents import Script
from tests.support.keys import github_token
from tests.support.model import use


@pytest.fixture
def redacts(supervisor):
    """Whether the model gets all but the secret of a text that a tool returns as `wrap` has it."""

    def redacts(built, wrap):
        token = github_token()

        def look():
            return wrap(f"before\n{token}")

        built(supervisor, model := Script(use("look")), [look]).run("go")
        return "before" in model.heard and token not in model.heard

    return redacts
