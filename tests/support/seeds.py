"""`--long` and `--seed`, for the tests that draw faults and inputs at random."""

import random

import pytest
from hypothesis import HealthCheck, Phase, settings


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="many more faults, and the slow ones")
    parser.addoption("--seed", type=int, help="by default 0, or with --long, a new one")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    option = config.option
    config.addinivalue_line("markers", "long: runs only with --long")
    if option.seed is None:
        option.seed = random.randrange(1, 10**9) if option.long else 0
    if option.seed:
        option.hypothesis_seed = str(option.seed)
    settings.register_profile(
        "seeded",
        max_examples=3000 if option.long else 100,
        derandomize=not option.seed,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=set(Phase) - {Phase.explain},
    )
    settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if not config.option.long:
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_terminal_summary(terminalreporter, config):
    if config.option.long or terminalreporter.stats.get("failed"):
        terminalreporter.line(f"The seed was {config.option.seed}; `--seed` or SEED= repeats it.")


@pytest.fixture
def rng(request):
    return random.Random(f"{request.config.option.seed} {request.node.name}")


@pytest.fixture
def long(request):
    return request.config.option.long
