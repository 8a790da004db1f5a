import asyncio
import contextlib
import os
import sqlite3
import stat

import pytest

from leverframe import annotate, ask, inject
from leverframe.core.errors import LeverframeError
from leverframe.engine import sessions
from leverframe.journal import upkeep
from leverframe.journal.reader import Reader
from tests.support import payloads
from tests.support.bench import hook

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def write(content):
    return payloads.tool_event("PreToolUse", "Write", {"file_path": "a.txt", "content": content})


async def test_a_decision_is_committed_before_its_reply_and_names_each_hook(bench):
    await bench.plugin("a", hook(lambda *_: ask("Why?", rule="r")), version="2.1")
    await bench.bash("make")

    with contextlib.closing(Reader.open(bench.home)) as reader:
        (decision,) = reader.latest(1)
    (run,) = [run for run in decision["hooks"] if run["plugin"] == "a"]
    assert (decision["host"], decision["session"], decision["subject"]) == ("claude", "s1", "make")
    assert (run["version"], run["verdict"], run["rule"], run["reason"]) == (
        "2.1",
        "ask",
        "r",
        "Why?",
    )


async def test_a_sessions_counts_reach_the_disk_with_no_further_event(bench, monkeypatch):
    monkeypatch.setattr(sessions, "COUNTS_SAVED_WITHIN_S", 0.01)
    for _ in range(3):
        await bench.bash(session="s")

    async with asyncio.timeout(30):
        while [state["events"] for *_, state in bench.kernel.journal.state("s")] != [3]:
            await asyncio.sleep(0.01)
    assert next(bench.kernel.journal.state("s"))[2]["usage"]["tool_calls"] == 3


async def test_calls_that_share_a_commit_each_get_their_own_record(bench):
    await asyncio.gather(*(bench.bash(f"echo {n}", session=f"s{n}") for n in range(50)))

    assert {(each["session"], each["subject"]) for each in bench.records()} == {
        (f"s{n}", f"echo {n}") for n in range(50)
    }
    assert bench.kernel.journal.verify() == 50


async def test_a_secret_reaches_no_file_by_any_path(bench):
    def leaky(call, ctx):
        ctx.store.set(KEY, [KEY])
        return annotate(**{KEY: KEY}) | inject(KEY, once=KEY) | ask(KEY, rule=KEY)

    def failing(call, ctx):
        raise ValueError(KEY)

    await bench.plugin("a", hook(leaky), hook(failing), hook(failing, "observe", "prompt.submit"))
    await bench.event("UserPromptSubmit", prompt=f"use\n{KEY}")
    await bench.bash(f"{'x' * 3980} {KEY}", **{KEY: KEY})
    await bench.send(write("x\n" * 100_000 + KEY))
    await bench.result(f"\x1b[1m{KEY}")
    await bench.event("SomethingNew", session=KEY, cwd=f"/{KEY}")
    await bench.controls.say("s1", KEY)
    await bench.settle()

    assert KEY[:14].encode() not in bench.on_disk()


async def test_a_large_body_is_kept_whole_by_reference(bench):
    content = "line\n" * 1_000_000
    assert await bench.send(write(content)) == {}

    assert bench.kernel.journal.detail(bench.last["id"])["event"]["args"]["content"] == content
    assert len(bench.last["artifacts"]) == 1
    assert bench.home.journal.stat().st_size < 1_000_000


async def test_text_that_is_cut_between_surrogates_or_holds_a_nul_is_kept(bench):
    command = "echo \ud83d \0 日本語"
    await bench.bash(command)

    assert bench.last["subject"] == command
    assert bench.kernel.journal.verify() == 1


async def test_every_file_is_for_the_owner_only(bench):
    await bench.send(write("x" * 100_000))

    files = [path for path in bench.home.state.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(bench.home.state.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("tampering", "message"),
    [
        (
            "UPDATE records SET body = replace(body, 'ls', 'pwd') WHERE id = 2",
            "Record 2 was changed",
        ),
        ("UPDATE records SET time = time + 1 WHERE id = 3", "Record 3 was changed"),
        ("UPDATE records SET detail = '' WHERE id = 1", "Record 1 was changed"),
        ("DELETE FROM records WHERE id = 2", "Record 2 was removed"),
        ("DELETE FROM records WHERE id = 1", "Record 1 was removed"),
    ],
)
async def test_verify_names_the_first_bad_record(bench, tampering, message):
    for _ in range(3):
        await bench.bash("ls")
    bench.kernel.journal.db.execute(tampering)

    with pytest.raises(LeverframeError, match=message):
        bench.kernel.journal.verify()


async def test_verify_covers_artifacts(bench):
    await bench.send(write("x" * 100_000))
    bench.kernel.journal.artifacts.path(bench.last["artifacts"][0]).write_text("other")

    with pytest.raises(LeverframeError, match="artifact of record 1"):
        bench.kernel.journal.verify()


async def test_retention_by_age_removes_old_records_with_their_state_and_still_verifies(bench):
    await bench.send(write("x" * 100_000) | {"session_id": "old"})
    for _ in range(150):
        await bench.bash(session="old")
    bench.now += 100
    await bench.bash(session="new")
    await bench.restart()
    while upkeep.prune(bench.kernel.journal, bench.now - 50, 1e9):
        pass
    await bench.restart()
    await bench.bash(session="new")

    assert [record["id"] for record in bench.records()] == [152, 153]
    assert bench.kernel.journal.verify() == 2
    assert bench.kernel.journal.sessions() == ["new"]
    assert not any(path.is_file() for path in bench.home.artifacts.rglob("*"))


async def test_retention_by_size_keeps_the_newest_that_fit(bench):
    for letter in "abcde":
        await bench.send(write(letter * 400_000))
    while upkeep.prune(bench.kernel.journal, 0, 1e6):
        pass

    assert [record["id"] for record in bench.records()] == [4, 5]
    assert bench.kernel.journal.verify() == 2


async def test_a_damaged_journal_is_kept_aside(bench):
    await bench.__aexit__()
    bench.home.journal.write_bytes(b"not a database" * 100)
    await bench.__aenter__()

    (aside,) = bench.home.state.glob("damaged-*/journal.db")
    assert aside.read_bytes() == b"not a database" * 100
    assert str(aside.parent) in bench.alerts[0]
    assert await bench.bash() == {}


def overwrite(home, name):
    """Ruin the first page of a table or an index."""
    with contextlib.closing(sqlite3.connect(home.journal)) as db:
        query = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size"
        (offset,) = db.execute(f"{query} WHERE name = ?", (name,)).fetchone()
    with home.journal.open("r+b") as file:
        file.seek(offset)
        file.write(b"x" * 100)


@pytest.mark.parametrize("part", ["records", "anchor", "state", "sqlite_autoindex_state_1"])
async def test_damage_deep_in_the_file_does_not_keep_the_kernel_from_starting(bench, part):
    await bench.bash()
    await bench.controls.abort("s1")
    await bench.__aexit__()
    overwrite(bench.home, part)
    await bench.__aenter__()

    assert "The journal was damaged" in bench.alerts[0]
    assert (await bench.bash()).ends_run == (part != "state")


@pytest.mark.parametrize("harm", ["damaged", "deleted"])
async def test_a_journal_that_is_lost_mid_run_is_replaced_and_keeps_the_state(bench, harm):
    await bench.bash()
    await bench.controls.abort("s1")
    if harm == "damaged":
        await bench.__aexit__()
        overwrite(bench.home, "records_by_session")
        await bench.__aenter__()
        assert "malformed" in (await bench.bash(session="s2")).reason
    else:
        bench.home.journal.unlink()
    before = bench.kernel.journal.last_id

    bench.kernel.mend_journal()

    assert await bench.bash("echo after", session="s2") == {}
    await bench.restart()
    assert (bench.last["subject"], bench.last["id"] > before) == ("echo after", True)
    assert bench.kernel.journal.verify() == len(bench.records())
    assert (await bench.bash()).ends_run


async def test_a_journal_from_a_later_version_is_refused_and_left_alone(bench):
    await bench.__aexit__()
    with contextlib.closing(sqlite3.connect(bench.home.journal)) as db:
        db.execute("PRAGMA user_version = 99")

    with pytest.raises(LeverframeError, match="format 99"):
        await bench.__aenter__()
    assert not list(bench.home.state.glob("damaged-*"))


@pytest.mark.parametrize("before", [0, 90])
async def test_a_scheduled_prompt_leaves_no_part_of_a_secret_and_is_known_after_a_restart(
    bench, before
):
    prompt = "y " * before + KEY
    await bench.event("Stop", session_crons=[{"prompt": prompt}])
    await bench.restart()
    await bench.event("UserPromptSubmit", prompt=prompt)

    assert bench.kernel.sessions.named("s1").state.usage.prompts == 0
    assert KEY[:12].encode() not in bench.on_disk()


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write any file")
async def test_a_read_only_journal_is_named_and_works_once_it_is_writable(bench):
    await bench.__aexit__()
    bench.home.journal.chmod(0o400)
    with pytest.raises(LeverframeError, match=r"journal\.db is not writable"):
        await bench.__aenter__()

    bench.home.journal.chmod(0o600)
    await bench.__aenter__()
    assert await bench.bash() == {}
