"""`log` and `verify`, as commands."""

import contextlib
import json
import queue
import shutil
import signal
import sqlite3
import subprocess
import threading

import pytest

from leverframe import ask, deny
from leverframe.client import launch
from leverframe.core.query import Query
from leverframe.journal import selection, upkeep
from leverframe.journal.selection import Cursor, Selection
from leverframe_console.cli import main
from tests.console.terminal import Terminal
from tests.support import payloads
from tests.support.bench import hook
from tests.support.process import LEVERFRAME, leverframe, send


@pytest.fixture
async def day(bench):
    """Five decisions an hour apart, from 08:00 UTC on 2027-01-15."""

    def net(call, ctx):
        if "curl" in call.command:
            return deny("Stay offline.", rule="no-web")
        return ask("Sure?", rule="deploy") if "deploy" in call.command else None

    await bench.plugin("net", hook(net))
    for session, text in (("a1", "ls"), ("a1", "curl x"), ("b2", 'deploy "50%"'), ("b2", "make")):
        await bench.bash(text, session=session)
        bench.now += 3600
    await bench.event("UserPromptSubmit", session="b2", prompt="thanks")
    return bench


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "12345"),
        ("--session b", "345"),
        ("--host claude", "12345"),
        ("--host codex", ""),
        ("--phase prompt", "5"),
        ("--plugin net", "23"),
        ("--rule no-web", "2"),
        ("--verdict deny,ASK", "23"),
        ("--verdict deny --verdict ask --session a", "2"),
        ("--text offline", "2"),
        ('--text "50%"', "3"),
        ("--filter=-verdict:continue --filter deploy", "3"),
        ("--since 2027-01-15T09:00 --until 2027-01-15T11:00", "23"),
        ("--since 2027-01-15T12:30+02:00", "45"),
        ("--until 2027-01-15", ""),
        ("--since 9000d", "12345"),
        ("-n 2", "45"),
        ("-n 0", ""),
        ("-n 9 --plugin net", "23"),
        ("-n 1 --session a", "2"),
    ],
)
async def test_filters_combine(day, capsys, monkeypatch, options, expected):
    monkeypatch.setattr(selection, "_SPAN", 2)
    assert main(["log", "--json", *options.split()]) == 0

    lines = capsys.readouterr().out.splitlines()
    assert "".join(str(json.loads(line)["id"]) for line in lines) == expected


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--verdict denied", 1, "no verdict `denied`. Choose from: continue,"),
        ("--phase pre_tool", 1, "no phase `pre_tool`"),
        ("--since soon", 2, "is not a time such as 2h"),
        ("--since 1h --until 2h", 1, "must be earlier"),
    ],
)
def test_a_filter_that_could_never_match_is_an_error(options, status, message):
    assert message in leverframe("log", *options.split(), status=status).stderr


@contextlib.contextmanager
def following(*options):
    """The process, and a function that waits for its next few subjects."""
    argv, lines = [LEVERFRAME, "log", "--follow", "--json", *options], queue.Queue()
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        threading.Thread(target=lambda: [*map(lines.put, process.stdout)], daemon=True).start()
        try:
            yield (
                process,
                lambda n: [json.loads(lines.get(timeout=30))["subject"] for _ in range(n)],
            )
        finally:
            process.kill()


def test_follow_misses_and_repeats_nothing_across_a_restart_and_a_new_journal(home):
    with following("--text", "echo") as (process, take):
        for stage in ("first", "restarted", "new journal"):
            launch.start(home)
            commands = [f"echo {stage} {n}" for n in range(20)]
            for command in commands:
                send(home, payloads.bash(command))
                send(home, payloads.bash("ls"))
            launch.stop(home)
            assert take(20) == commands
            if stage == "restarted":
                shutil.rmtree(home.state)

        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


async def test_follow_ends_when_its_reader_does_although_nothing_is_new(day):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", '"$0" log -f -n 1 | head -1', LEVERFRAME],
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "thanks" in done.stdout


async def test_a_cursor_that_retention_overtakes_says_how_much_it_lost(day):
    journal, losses = day.kernel.journal, []
    cursor = Cursor(Selection(Query()), 0, losses.append)
    assert [record["id"] for record in cursor.catch_up(journal, 1)] == [1]
    upkeep.prune(journal, day.now - 3600, 1e9)

    assert [record["id"] for record in cursor.catch_up(journal, 5)] == [4, 5]
    assert losses == [2]


@pytest.mark.parametrize(
    ("tampering", "message"),
    [
        ("UPDATE records SET body = replace(body, 'two', 'six')", "Record 3 was changed"),
        ("DELETE FROM records WHERE id = 3", "Record 3 was removed"),
        ("DELETE FROM records WHERE id > 2", "Record 3 was removed from the journal, as were"),
    ],
)
def test_verify_names_what_was_done_to_a_real_kernels_journal_also_after_it_restarts(
    home, tampering, message
):
    launch.start(home)
    for command in ("echo one", "echo two", "echo three"):
        send(home, payloads.bash(command))
    assert "holds for all 4 records" in leverframe("verify").stdout
    launch.stop(home)
    with contextlib.closing(sqlite3.connect(home.journal)) as db, db:
        db.execute(tampering)

    assert message in leverframe("verify", status=1).stderr
    launch.start(home)
    send(home, payloads.bash("echo four"))
    assert message in leverframe("verify", status=1).stderr


async def test_verify_shows_progress_only_on_a_terminal(day):
    with Terminal(LEVERFRAME, "verify") as terminal:
        assert terminal.wait_for_exit() == 0

    assert b"Verifying" in terminal.output
    assert leverframe("verify").stderr == ""


async def test_an_interrupted_verify_claims_nothing_for_the_rest(day, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("leverframe.journal.integrity.link", interrupt)

    assert main(["verify"]) == 130
    said = capsys.readouterr()
    assert (said.out, "The rest is not checked" in said.err) == ("", True)
