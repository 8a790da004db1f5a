import pytest

from tests.support.transcript import Turns


@pytest.fixture
def switch_on(bench):
    async def switch_on(plugin, settings=""):
        await bench.configure(f"[plugins.{plugin}]\n{settings}")
        await bench.controls.switch("on", plugin=plugin)

    yield switch_on
    runs = (run for record in bench.records("decision") for run in record["hooks"])
    assert [run for run in runs if run["status"] not in ("ok", "off", "not-reached")] == []


@pytest.fixture
def turns(bench):
    return Turns(bench)


@pytest.fixture
def enable(claude, home):
    """Switch a plugin on for the real Claude Code."""

    def enable(plugin, settings=""):
        home.prepare()
        home.config.write_text(f"[plugins.{plugin}]\n{settings}")
        claude.leverframe("enable", "--plugin", plugin)

    return enable
