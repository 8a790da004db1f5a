"""`--long` and `--seed`, for the tests that draw faults and inputs at random."""

import random

import pytest
from hypothesis import HealthCheck, Phase, settings

_QUIET = {
    "deadline": None,
    "database": None,
    "suppress_health_check": list(HealthCheck),
    "phases": set(Phase) - {Phase.explain},
}
settings.register_profile("short", max_examples=100, derandomize=True, **_QUIET)
settings.register_profile("long", max_examples=3000, derandomize=False, **_QUIET)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="many more faults, and the slow ones")
    parser.addoption("--seed", type=int, help="by default 0, or with --long, a new one")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    option = config.option
    config.addinivalue_line("markers", "long: runs only with --long")
    settings.load_profile("long" if option.long else "short")
    if option.seed is None:
        option.seed = random.randrange(1, 10**9) if option.long else 0
    if option.seed:
        option.hypothesis_seed = str(option.seed)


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
