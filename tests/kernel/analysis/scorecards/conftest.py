import pytest

from tests.support.scoring import load_plugins


@pytest.fixture
async def bench(bench):
    await load_plugins(bench)
    return bench
