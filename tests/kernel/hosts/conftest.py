import pytest

from tests.support.keys import github_token


@pytest.fixture
def token(project):
    """A secret in the project's `notes.txt`."""
    (project / "notes.txt").write_text(f"Before {(token := github_token())} after\n")
    return token
