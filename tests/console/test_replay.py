"""Replay: the same panels as the live console showed, from the records alone."""

import asyncio
import copy
import shutil

import pytest

from leverframe import annotate, deny
from leverframe.client import launch
from leverframe.core.errors import LeverframeError
from leverframe.journal import tape, upkeep
from leverframe_console import wording
from leverframe_console.commands import COMMANDS, Keymap
from leverframe_console.replay import player, recording
from leverframe_console.replay.places import locate
from leverframe_console.replay.recording import Recording
from tests.console.rig import GUARD, console, replay
from tests.console.terminal import Terminal
from tests.console.test_hostile import HOSTILE, SHOWN, assert_harmless
from tests.support.bench import hook, until
from tests.support.model import shell
from tests.support.plugins import trust, write_plugin
from tests.support.process import LEVERFRAME, leverframe

STORY = ["ls", "forbidden one", "make", "make test", "forbidden two", "git status"]


@pytest.fixture
async def story(bench):
    """A session of six calls, a minute apart, with another session's in between."""
    await bench.plugin("guard", GUARD)
    for command in STORY:
        await bench.bash(command, session="story")
        await bench.result("done", session="story")
        await bench.bash("echo other", session="stranger")
        bench.now += 60
    await bench.settle()
    return bench


@pytest.fixture
def short_stretches(monkeypatch):
    """Makes a session of a few dozen records a very long one."""
    for module in (tape, recording, player):
        monkeypatch.setattr(module, "STRETCH", 8)
    monkeypatch.setattr(recording, "_FEWEST_MARKS", 1)


def essence(status):
    """All of a status that records can give."""
    (session,) = status["sessions"]
    ours = ("guard", "flaky")
    return {
        "session": [session[key] for key in ("id", "project", "state", "refused", "events")],
        "plugins": {row["name"]: row["mode"] for row in status["plugins"] if row["name"] in ours},
        "phases": {row["name"]: row["mode"] for row in status["phases"]},
        "breakers": {
            row["plugin"]: (row["state"], row["failures"], row["last_error"])
            for row in status["breakers"]
            if row["plugin"] in ours
        },
        **{key: status[key] for key in ("switches", "grants", "approvals")},
    }


async def test_each_point_has_the_status_that_the_kernel_reported_then(bench):
    def flaky(call, ctx):
        if "break" in call.command:
            raise ValueError("It broke.")

    reported, controls = {}, bench.controls

    async def note(step=None):
        await (step or asyncio.sleep(0))
        await bench.settle()
        status = essence(copy.deepcopy(await controls.status("s1")))
        reported[bench.kernel.journal.last_id] = status

    await bench.configure("[breakers]\nthreshold = 2")
    await bench.plugin("guard", GUARD)
    await bench.plugin("flaky", hook(flaky, "transform"))
    await controls.switch("off", phase="notification")
    await note(bench.event("UserPromptSubmit", prompt="go"))
    for command in ("ls", "break", "break", "ls", "forbidden"):
        await note(bench.bash(command))
    await note(controls.allow_retry(bench.last["id"]))
    await note(bench.bash("forbidden"))
    bench.now += 20
    await note(bench.bash("mended"))
    with bench.kernel.holds.console():
        held = asyncio.create_task(bench.bash("deploy"))
        (request,) = await until(lambda: bench.kernel.holds.pending)
        await note()
        await controls.approve(request.id, "session")
        await note(held)
    await note(controls.switch("shadow", "guard", session="s1", confirmed=True))
    await note(bench.bash("forbidden"))
    await note(controls.undo())
    await note(controls.switch("off", "flaky", for_s=30))
    await note(bench.bash("break"))
    bench.now += 60
    await note(bench.bash("ls"))
    for steer in (controls.pause, controls.resume, controls.abort, controls.resume):
        await note(steer("s1"))
    await note(bench.event("Stop"))
    await note(bench.event("SessionEnd"))

    past = Recording(bench.home, "s1")
    past.survey()
    for id, status in reported.items():
        assert essence(past.at(id).status) == status, bench.kernel.journal.record(id)
    states = {status["session"][2] for status in reported.values()}
    assert states == {"running", "waiting", "paused", "aborted", "idle", "ended"}


async def test_stepping_goes_row_by_row_through_one_session(story):
    async with replay(story.home, "sto") as operator:
        await operator.sees("REPLAY", "‖ paused", "0%")
        seen = [operator.feed]
        for key in ("right", "right", "left", "left", "left"):
            await operator.press(key)
            seen.append(operator.feed)
        assert seen == [STORY[:n] for n in (1, 2, 3, 2, 1, 1)]

        await operator.press(*["right"] * 7)
        await operator.sees("■ the end", "100%")
        assert operator.feed == STORY


async def test_jumps_go_to_what_changed_the_path_and_heed_the_filter(story, short_stretches):
    async with replay(story.home, "story") as operator:
        for key, subject in zip("nnN", ("one", "two", "one"), strict=True):
            await operator.press(key)
            assert operator.feed[-1] == f"forbidden {subject}"
        await operator.press("N")
        await operator.is_told("No earlier decision changed the path.")

        await operator.press("{", "/")
        await operator.type("two")
        await operator.press("n")
        assert operator.feed == ["forbidden two"]
        await operator.press("enter")
        await operator.sees("That is forbidden.", "REPLAY", "The agent was told")


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("08:02", 3),
        ("8:02:59", 3),
        ("2027-01-15 08:01", 2),
        ("07:00", 1),
        ("50%", 4),
        ("END", 6),
        ("4", 2),
    ],
)
async def test_a_point_can_be_a_time_a_share_or_a_record(story, text, calls):
    async with replay(story.home, "story") as operator:
        await operator.press("t")
        await operator.type(text)
        assert operator.feed == STORY[:calls]


@pytest.mark.parametrize("text", ["soon", "25:00", "999", "9" * 5000, "²"], ids=lambda t: t[:5])
async def test_what_is_no_point_says_what_one_is(story, text):
    with pytest.raises(LeverframeError, match=r"such as 14:05|go from 1 to"):
        locate(Recording(story.home, "story"), text)


async def test_playing_shortens_silences_and_stops_at_the_end(story):
    """Five minutes at 16 times would take longer than the wait for it does."""
    story.now += 86_400
    await story.bash("next day", session="story")
    async with replay(story.home, "story") as operator:
        await operator.press(*"+++++-", "space")
        await operator.sees("■ the end", " 16x")
        assert operator.feed == [*STORY, "next day"]

        await operator.press(*"------", "space")
        await operator.sees("▶ playing", "0.5x")
        await operator.press("space")
        await operator.sees("‖ paused")
        assert operator.feed[0] == "ls"
        assert "next day" not in operator.feed


async def test_a_plugin_in_an_ab_test_shows_the_mode_that_the_session_drew(bench):
    await bench.plugin("guard", GUARD)
    await bench.controls.switch(mode="on", plugin="guard", share=0.999_999, confirmed=True)
    await bench.bash("forbidden", session="drawn")
    await bench.settle()
    async with replay(bench.home, "drawn") as operator:
        plugins = operator.board.panels["plugins"]
        (row,) = (row for row in plugins.rows if row["name"] == "guard")
        assert plugins.cells(row)[1] == wording.MODES["on"]


async def test_a_click_on_the_bar_seeks(story):
    async with replay(story.home, "story", (80, 24)) as operator:
        await operator.pilot.click("Bar", offset=(79, 0))
        await until(lambda: operator.feed == STORY)


async def test_a_long_session_is_right_wherever_it_is_entered(bench, short_stretches):
    await bench.plugin("guard", GUARD)
    commands = [f"forbidden {n}" if n % 25 == 3 else f"echo {n}" for n in range(60)]
    for command in commands:
        await bench.bash(command)
    unsurveyed = Recording(bench.home, "s1").at(50)
    assert (unsurveyed.counted, unsurveyed.past.place) == (False, 50)

    async with replay(bench.home, "s1") as operator:
        await operator.press("}")
        await until(lambda: operator.view.playhead.counted)
        session = operator.view.sessions["s1"]
        assert (session["usage"]["tool_calls"], session["refused"]) == (60, 3)
        await until(lambda: operator.feed == commands)
        await operator.press("N", "N")
        session = operator.view.sessions["s1"]
        assert (operator.feed[-1], session["usage"]["tool_calls"]) == ("forbidden 28", 29)
        assert operator.view.playhead.phases["tool.call.before"] == 29


async def test_a_replay_offers_no_control_and_changes_nothing(story):
    before = story.kernel.journal.last_id
    async with replay(story.home, "story") as operator:
        await operator.press("}")
        for command in COMMANDS.values():
            if command.shell:
                assert not operator.view.offers(command)
        for keys in ("1p", "1x", "4r", "6s", "6x", "S", "K", "C", "i", "w"):
            await operator.press(*keys)
            await operator.is_told("A replay only shows what happened.")
            assert operator.app.screen is operator.board
        await operator.press("?")
        await operator.sees("In a replay", "Play or pause")
        assert "Abort" not in operator.screen
    assert story.kernel.journal.last_id == before


async def test_retention_can_take_the_records_away_under_a_replay(story):
    async with replay(story.home, "story") as operator:
        await operator.press("right")
        while upkeep.prune(story.kernel.journal, story.now, 1e9):
            pass
        await operator.press("right", "]", "}", "N", "left", "space", "{")
        assert operator.app.is_running


async def test_a_record_that_is_no_longer_json_is_reported(story):
    story.kernel.journal.db.execute("UPDATE records SET body = '{x' WHERE id = 4")
    async with replay(story.home, "story") as operator:
        await operator.sees("Cannot read the journal", "leverframe verify")
        await operator.press("}")
        await operator.is_told("Cannot read the journal")


async def test_all_that_a_record_holds_stays_text(bench):
    await bench.plugin(
        "guard", hook(lambda *_: deny(HOSTILE, rule=HOSTILE) | annotate(badge=HOSTILE))
    )
    await bench.bash(HOSTILE, cwd=f"/{HOSTILE}")
    async with replay(bench.home, "s1", (200, 50)) as operator:
        await operator.sees(SHOWN[:20])
        for key in "123456789R":
            await operator.press(key)
            assert_harmless(operator.screen)


async def test_the_live_console_goes_on_behind_a_replay_and_still_holds_calls(served, hold):
    await served.bash("forbidden")
    await served.bash("echo second", session="s2")
    async with console(served.home) as operator:
        await operator.select("sessions", "s1")
        await operator.press("v", "n")
        await operator.sees("REPLAY", "q: back to live", "That is forbidden.")
        assert "echo second" not in operator.screen

        reply = hold()
        await operator.sees("LIVE: 1 WAITING")
        await operator.press("R")
        await operator.type("s2")
        await operator.sees("echo second", "REPLAY")
        await operator.press("q")
        await operator.review()
        await operator.press("a")
        assert await reply == {}

        await operator.press(":")
        await operator.type("replay a past")
        await operator.type("s1")
        await operator.sees("REPLAY")
        await operator.press("escape")
        await operator.sees("ENFORCING")


def test_a_replay_key_clashes_only_with_what_a_replay_offers():
    assert Keymap({"replay.play": "p"}).problems == []
    assert "taken by decisions.routine" in Keymap({"replay.play": "v"}).problems[0]


async def test_the_command_offers_the_recent_sessions_and_starts_no_kernel(story):
    await story.bash("latest", session="stranger")
    await story.__aexit__()
    with Terminal(LEVERFRAME, "replay") as terminal:
        terminal.wait_for("Replay a session")
        terminal.send("story\r")
        terminal.wait_for("work story")
        terminal.send("n")
        terminal.wait_for("forbidden one")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    with Terminal(LEVERFRAME, "replay", "sto", "--at", "end") as terminal:
        terminal.wait_for("git status")

    assert not story.home.control_socket.exists()
    assert "2 sessions start with `st`" in leverframe("replay", "st", status=1).stderr
    assert "no session `nope`" in leverframe("replay", "nope", status=1).stderr
    assert "needs a terminal" in leverframe("replay", "story", status=1).stderr


def test_with_no_journal_it_says_so_and_makes_none(home):
    assert "no session yet" in leverframe("replay", status=1).stderr
    assert not home.state.exists()


def shown(operator):
    """What each panel that records can fill shows, cell by cell, and each row's chain."""
    view, panels = operator.view, operator.board.panels
    feed = panels["decisions"]
    rows = [row for row in view.feed.rows if row["session"]]
    timed = [row for row in panels["phases"].listed() if row["name"] in view.timings.of()]
    return {
        "feed": [(feed.cells(row), [line.plain for line in feed.preview(row, 60)]) for row in rows],
        "session": [list(panels["sessions"].cells(row))[:8] for row in view.status["sessions"]],
        "phases": {row["name"]: panels["phases"].cells(row)[1:] for row in timed},
        "approvals": [panels["approvals"].cells(row)[1:] for row in view.queue],
        "plugin": [
            panels["plugins"].cells(row)[:2]
            for row in view.status["plugins"]
            if row["name"] == "careful"
        ],
    }


async def test_a_real_session_replays_as_it_was_shown_with_its_plugins_removed(claude, home):
    hooks = [
        {"name": "gate", "phase": "tool.call.before", "effect": "gate"},
        {"name": "watch", "phase": "tool.call.before", "effect": "observe"},
    ]
    source = f"""
        open({str(ran := home.config.with_name("ran"))!r}, "w").close()
        def gate(call, ctx):
            return deny("Not that.") if "second" in call.command else None
        def watch(call, ctx):
            return annotate(length=len(call.command))
    """
    trust(home, folder := write_plugin(home.config.parent / "careful", hooks, source))
    claude.supervise()
    steps = (shell("touch first"), shell("touch second"), shell("git reset --hard"), "Done.")
    async with console(home) as operator:
        session = asyncio.create_task(asyncio.to_thread(claude.play, *steps))
        await operator.review()
        await until(lambda: operator.view.feed.rows[-1].get("asks"))
        held, while_held = operator.view.queue[0]["id"], shown(operator)
        await operator.press("d")
        await session
        await until(lambda: not operator.view.live)
        await until(lambda: operator.view.feed.rows[-1].get("phase") == "session.end")
        (id,), at_the_end = operator.view.sessions, shown(operator)
    launch.stop(home)
    shutil.rmtree(folder)
    home.config.unlink()
    ran.unlink()
    asked = len(claude.model.requests)
    (claude.project / "first").unlink()

    async with replay(home, id[:8]) as operator:
        await operator.press("}")
        assert shown(operator) == at_the_end
        await operator.press("t")
        await operator.type(held)
        assert shown(operator) == while_held

    assert len(at_the_end["feed"]) >= 8
    assert len(while_held["approvals"]) == 1
    assert not ran.exists()
    assert not (claude.project / "first").exists()
    assert len(claude.model.requests) == asked
