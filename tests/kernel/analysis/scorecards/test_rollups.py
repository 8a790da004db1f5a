import asyncio
import contextlib
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe.analysis.scorecards import rollups
from leverframe.analysis.scorecards.cards import Filter, scorecards
from leverframe.core.errors import LeverframeError
from leverframe.server import chores
from tests.support.bench import until
from tests.support.scoring import read


@pytest.fixture
async def bench(bench, monkeypatch):
    monkeypatch.setattr(rollups, "STRETCH", 8)
    for number in range(60):
        await bench.bash(("ls", "wipe", "wipe")[number % 3], session=f"s{number // 20}")
    await bench.settle()
    return bench


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def overwrite(path, start):
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xa5" * (len(data) - start))


def remove(home):
    home.rollups.unlink()


async def test_a_build_that_is_interrupted_goes_on_where_it_was(bench):
    whole, heard = read(bench), []
    remove(bench.home)

    def interrupt(done, total):
        if done >= 24:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scorecards(bench.home, Filter(), interrupt)
    resumed = scorecards(bench.home, Filter(), lambda *step: heard.append(step), bench.now)

    total = bench.kernel.journal.last_id
    assert heard == [(done, total) for done in range(24, total, 8)]
    assert resumed == whole
    assert stat.S_IMODE(bench.home.rollups.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: overwrite(path, 0),
        lambda path: overwrite(path, 8192),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: execute(path, "PRAGMA user_version = 999"),
        lambda path: execute(path, "DROP TABLE sequels"),
        lambda path: execute(path, "DELETE FROM reached"),
        lambda path: execute(path, "UPDATE pieces SET sheet = substr(sheet, 1, 30)"),
        lambda path: execute(path, "UPDATE stories SET set_up = 'nonsense'"),
    ],
)
async def test_damaged_or_outdated_rollups_are_built_again(bench, harm):
    whole = read(bench)
    harm(bench.home.rollups)

    assert read(bench) == whole


@pytest.mark.parametrize("decisions", [1, 70])
async def test_rollups_of_another_journal_are_not_believed(bench, decisions):
    read(bench)
    await bench.__aexit__()
    bench.home.journal.unlink()
    await bench.__aenter__()
    for _ in range(decisions):
        await bench.bash("ls")

    assert read(bench)["decisions"] == decisions


async def test_a_damaged_record_is_named(bench):
    execute(bench.home.journal, "UPDATE records SET body = '{' WHERE id = 30")

    with pytest.raises(LeverframeError, match="Record 30 is damaged"):
        read(bench)


async def test_builders_that_race_count_each_record_once(bench):
    whole = read(bench)
    remove(bench.home)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(scorecards, bench.home, Filter(), now=bench.now) for _ in range(4)]

    assert [job.result() for job in jobs] == [whole] * 4


async def test_the_kernel_has_another_process_keep_them_up(bench, monkeypatch):
    monkeypatch.setattr(chores, "_LOOK_EVERY_S", 0.01)
    monkeypatch.setattr(chores, "_ROLL_UP_AFTER", 50)

    def reached():
        with contextlib.suppress(sqlite3.OperationalError):
            return bench.home.rollups.exists() and execute(
                bench.home.rollups, "SELECT id FROM reached"
            )

    chore = asyncio.create_task(chores.roll_up(bench.kernel))
    try:
        await until(lambda: reached() == [(bench.kernel.journal.last_id,)])
    finally:
        chore.cancel()
        await asyncio.wait([chore])
    assert read(bench)["decisions"] == 60
