import threading

import pytest

from leverframe import deny, skip
from leverframe.analysis.scorecards import cards
from leverframe.journal.marks import saved_marks
from leverframe_console.dialogs import scorecards
from tests.console.rig import console
from tests.support import payloads
from tests.support.bench import hook, until
from tests.support.process import leverframe, rows, send


@pytest.fixture
async def scored(served, monkeypatch):
    monkeypatch.setattr(scorecards, "REFRESH_S", 0.05)
    for command in ("ls", "forbidden", "forbidden", "shred"):
        await served.bash(command)
    return served


def marked(bench):
    return [
        (mark["subject"], mark["mark"], [each["plugin"] for each in mark["hooks"]])
        for mark in saved_marks(bench.kernel.journal)
    ]


@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
async def test_scorecards_follow_the_journal_and_lead_to_the_decisions(scored, size):
    async with console(scored.home, size) as operator:
        await operator.press("0")
        await operator.sees("guard/guard", "2 (50%)", "5 decisions in 1 session")
        await operator.press("j")
        await operator.sees("guard/guard: forbidden", "retried\xa01\xa0(50%)", "where it acted")

        await scored.bash("forbidden too")
        await operator.sees("3 (60%)")
        await operator.press("enter")
        await until(lambda: operator.feed == ["forbidden", "forbidden", "forbidden too"])


async def test_scorecards_narrow_by_time_plugin_and_origin(scored):
    scored.now += 7200
    await scored.bash("ls")
    async with console(scored.home) as operator:
        await operator.press("0")
        await operator.sees("6 decisions", "shell-gate/judge")
        await operator.press("p", "t")
        await operator.sees("guard · all sessions · last hour", "1 decision in")
        assert "shell-gate" not in operator.screen
        await operator.press("i")
        await operator.sees("imported, never enforced", "0 decisions")


async def test_a_long_count_shows_progress_and_ends_when_the_screen_is_closed(scored, monkeypatch):
    ended = threading.Event()

    def endless(home, wanted, progress, now):
        try:
            while not ended.wait(0.01):
                progress(1, 4)
        finally:
            ended.set()

    monkeypatch.setattr(cards, "scorecards", endless)
    async with console(scored.home) as operator:
        await operator.press("0")
        await operator.sees("Counting the journal… 25%")
        await operator.press("escape")
        await until(ended.is_set)


async def test_decisions_are_marked_and_unmarked(scored):
    async with console(scored.home, (80, 24)) as operator:
        await operator.select_decision("forbidden")
        await operator.press("m")
        await operator.sees("▌A false alarm of guard/guard: forbidden")
        await operator.press("enter")
        await operator.is_told("as a false alarm")
        await operator.select_decision("shred")
        await operator.press("m", "enter")
        await operator.sees("Which plugin should have caught it?", "▌guard")
        await operator.press("enter")
        await operator.is_told("as a miss of guard/guard")
        assert marked(scored) == [
            ("forbidden", "false-alarm", ["guard"]),
            ("shred", "miss", ["guard"]),
        ]

        await operator.press("m")
        await operator.sees("It is marked as a miss.")
        await operator.press("G", "enter")
        await operator.is_told("Took the mark off")
        await operator.press("M")
        await operator.sees("false alarm", "forbidden")
        await operator.press("x", "y")
        await operator.sees("No decision is marked.")
        assert marked(scored) == []


async def test_a_read_only_console_shows_scorecards_but_marks_nothing(scored):
    async with console(scored.home, read_only=True) as operator:
        await operator.select_decision("forbidden")
        await operator.press("m")
        await operator.is_told("read-only")
        await operator.press("0")
        await operator.sees("2 (50%)")


async def test_a_hostile_rule_stays_text(served):
    rule = "[bold]x[/]\x1b[2J\u202e日本"
    await served.plugin("a", hook(lambda *_: deny("No.", rule=rule)))
    await served.bash()
    async with console(served.home) as operator:
        await operator.press("0")
        await operator.sees("[bold]x[/]")
        await operator.press("j")
        assert not {"\x1b", "\u202e"} & set(operator.screen)
    assert not {"\x1b", "\u202e"} & set(leverframe("stats").stdout)


async def test_a_rule_with_a_long_name_or_a_comma_keeps_its_row_and_its_decisions(served):
    await served.plugin("a", hook(lambda call, _: deny("No.", rule=call.command)))
    for command in ("a,b", "b", "long" * 100):
        await served.bash(command)
    async with console(served.home) as operator:
        await operator.press("0")
        await operator.sees("a,b")
        await operator.press("j", "enter")
        await until(lambda: operator.feed == ["a,b"])
    assert max(map(len, leverframe("stats", "--plugin", "a").stdout.splitlines())) < 120


async def test_a_hook_that_only_skips_does_not_look_idle(served):
    await served.plugin("a", hook(lambda *_: skip("Not now.")))
    await served.bash()
    async with console(served.home) as operator:
        await operator.press("0")
        await operator.sees("SKIP")
        assert "INJECT" not in operator.screen


def test_stats_of_an_empty_home_says_how_to_fill_it_and_makes_no_file(home):
    assert "leverframe run claude" in leverframe("stats").stdout
    assert not home.state.exists()


def test_stats_and_marks_on_the_command_line_with_a_kernel_and_without(home, policy):
    policy(
        "strict",
        "tool.call.before",
        "gate",
        "return deny('No.', rule='all') if 'x' in event.command else None",
    )
    leverframe("start")
    for command, session in (("x", "one"), ("x", "one"), ("ls", "one"), ("ls", "two")):
        send(home, payloads.bash(command, session=session))
    refused, *_, passed = (decision["id"] for decision in rows("log"))
    send(home, payloads.event("SessionEnd", session="one", reason="other"))

    leverframe("mark", refused, "false-alarm", "-m", "It is harmless.")
    leverframe("mark", passed, "miss", "--plugin", "strict")
    live = rows("stats", "--hook", "strict/run")
    leverframe("stop")

    assert rows("stats", "--plugin", "strict")[0]["hooks"] == live[0]["hooks"]
    lines = [line.split() for line in leverframe("stats", "--plugin", "strict").stdout.splitlines()]
    assert ["strict/run", "4", "2", "(50%)"] in lines
    assert lines[lines.index(["FALSE", "ALARMS", "MISSES"]) + 1] == ["strict/run", "1", "1"]
    assert ["all", "2", "1", "1", "1", "(100%)", "2"] in lines
    assert rows("stats", "--session", "tw", "--since", "1h")[0]["decisions"] == 1
    assert "Nothing in the journal" in leverframe("stats", "--host", "pi").stdout
    assert "There is no session" in leverframe("stats", "--session", "z", status=1).stderr
    assert "It is harmless." in leverframe("marks").stdout
    leverframe("unmark", refused)
    assert [mark["decision"] for mark in rows("marks")] == [passed]
