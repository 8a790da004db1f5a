import asyncio
import json

import pytest
from textual import events

from leverframe import modify
from leverframe.client import launch
from leverframe_console import feed, tracker
from tests.console.rig import console
from tests.support import payloads
from tests.support.bench import hook, until
from tests.support.process import leverframe, send


async def test_why_shows_each_hook_its_patch_its_failure_and_the_order(served):
    def rewrite(call, ctx):
        return modify("Louder.", rule="shout", command="forbidden LOUD")

    def broken(call, ctx):
        raise ValueError("no luck")

    await served.plugin("loud", hook(rewrite, "transform"), hook(broken, "transform"))
    await served.plugin("late", hook(lambda call, ctx: None))
    await served.bash("quiet")
    async with console(served.home, size=(120, 70)) as operator:
        await operator.select_decision("forbidden LOUD")
        await operator.sees("✗ DENY by guard", "That is forbidden.", "· not reached")
        await operator.press("enter")

        await operator.sees("shout: Louder.", "! error", "ValueError: no luck", "Traceback")
        await operator.sees("The chain had already stopped.", "gates run last")
        assert "pii/hold" not in operator.screen
        await operator.sees("Patch to args.command  by loud", "- quiet", "+ forbidden LOUD")
        await operator.sees("claude was told: deny", "The agent was told")
        await operator.press("y")
        assert json.loads(operator.app.clipboard)["detail"]["event"]["command"] == "quiet"


async def test_why_shows_the_observers_of_a_decision_that_the_feed_never_saw_them_for(served):
    def watch(call, ctx):
        raise ValueError(f"saw {call.command}")

    await served.plugin("watcher", hook(watch, "observe"))
    await served.bash("first")
    id = served.last["id"]
    await served.bash("second")
    await served.settle()
    printed = (await asyncio.to_thread(leverframe, "why", id)).stdout
    assert "saw first" in printed
    assert "saw second" not in printed
    async with console(served.home, size=(120, 70)) as operator:
        await operator.select_decision("first")
        operator.view.feed.observed.clear()
        await operator.press("enter")

        await operator.sees("Observers", "watcher/watch", "ValueError: saw first")


async def test_a_dialog_has_its_text_in_its_first_frame(served, monkeypatch):
    async with console(served.home) as operator:
        await operator.select_decision("go")
        frames = []

        def note(screen, update):
            if update and screen is not operator.board:
                frames.append(update.render_segments(operator.app.console))

        monkeypatch.setattr(operator.app, "_display", note)
        await operator.press("enter")
        await until(lambda: frames)

        assert "Verdict" in frames[0]


async def test_the_preview_tells_two_hooks_of_one_plugin_apart(served):
    def one(call, ctx):
        return None

    def two(call, ctx):
        return None

    await served.plugin("pair", hook(one), hook(two))
    await served.bash()
    async with console(served.home) as operator:
        await operator.sees("pair/one", "pair/two")
        assert "guard/guard" not in "".join(line.plain for line in operator.board._preview.lines)


async def test_why_shows_the_diff_of_each_patch_to_one_field(served):
    for name in ("one", "two"):
        await served.plugin(
            name,
            hook(
                lambda call, ctx, name=name: modify(command=f"{call.command} {name}"), "transform"
            ),
        )
    await served.bash("echo")
    async with console(served.home, size=(120, 70)) as operator:
        await operator.select_decision("echo one two")
        await operator.press("enter")

        await operator.sees(
            "by one/run", "by two/run", "+ echo one ", "- echo one ", "+ echo one two"
        )


async def test_why_puts_a_result_beside_what_the_model_saw_and_lists_conflicts(served):
    def trim(result, ctx):
        return modify(text="the gist", ok=False)

    await served.plugin("trim", hook(trim, "transform", "tool.result.before"))
    await served.result("every word")
    async with console(served.home, size=(120, 60)) as operator:
        await operator.select_decision("cat notes")
        await operator.press("enter")
        await operator.sees("trim/trim lost ok: the field is protected", "What the model saw")

        rows = operator.screen.splitlines()
        assert any("│ every word" in row and "│ the gist" in row for row in rows)


async def test_moving_up_holds_the_rows_still_and_counts_what_arrives(served):
    for number in range(30):
        await served.bash(f"echo {number}")
    async with console(served.home) as operator:
        await operator.sees("echo 29", "following")
        await operator.press("k")
        await served.bash("echo late")
        await operator.sees("held · 1 new")
        assert operator.board.current.selected["subject"] == "echo 28"
        assert "$ echo late" not in operator.screen

        await operator.press("f")
        await operator.sees("$ echo late", "following")


async def test_the_filter_and_scrolling_reach_the_whole_journal(served, monkeypatch):
    monkeypatch.setattr(tracker, "BACKLOG", 5)
    monkeypatch.setattr(tracker, "PAGE", 20)
    await served.bash("forbidden --old")
    commands = [f"echo {number}" for number in range(150)]
    for command in commands:
        await served.bash(command)
    async with console(served.home) as operator:
        await operator.press("/")
        await operator.type("verdict:deny")
        await until(lambda: operator.feed == ["forbidden --old"])
        await served.bash("echo more")
        await served.bash("forbidden --new")
        await until(lambda: operator.feed == ["forbidden --old", "forbidden --new"])

        await operator.press("escape")
        while operator.view.feed.before:
            await operator.press("g")
        assert operator.feed == ["go", "forbidden --old", *commands, "echo more", "forbidden --new"]


async def test_a_held_feed_is_bounded_and_follows_again_without_a_gap(served, monkeypatch):
    monkeypatch.setattr(feed, "MAX_HELD_ROWS", 8)
    commands = [f"echo {number}" for number in range(20)]
    async with console(served.home) as operator:
        await operator.press("f")
        for command in commands:
            await served.bash(command)
        await operator.sees("20 new")
        assert len(operator.feed) <= 8

        await operator.press("G")
        await until(lambda: operator.feed == ["go", *commands])


async def test_routine_results_show_on_request_and_stops_can_be_jumped_to(served):
    await served.bash("forbidden")
    await served.result("fine", command="cat routine")
    await served.bash("ls")
    async with console(served.home) as operator:
        await until(lambda: operator.feed == ["go", "forbidden", "ls"])
        await operator.press("N")
        assert operator.board.current.selected["subject"] == "forbidden"

        await operator.press("v")
        await until(lambda: "cat routine" in operator.feed)


async def test_a_session_narrows_the_feed_and_the_timings(served, user_home):
    (user_home / "other").mkdir()
    await served.bash("echo mine")
    await served.bash("echo theirs", session="s10", cwd=user_home / "other")
    async with console(served.home) as operator:
        assert operator.view.timings.of()["tool.call.before"].count == 2
        await operator.select("sessions", "s1")
        await operator.press("enter")
        await until(lambda: operator.feed == ["go", "echo mine"])
        assert operator.view.timings.of("s1")["tool.call.before"].count == 1

        await operator.press("escape", "/")
        await operator.type("session:other")
        await until(lambda: operator.feed == ["echo theirs"])


async def test_keys_that_come_in_one_burst_after_the_slash_are_all_typed(served):
    async with console(served.home) as operator:
        for key, character in (("slash", "/"), *zip("1xyq", "1xyq", strict=True), ("enter", "\r")):
            operator.app.post_message(events.Key(key, character))

        await until(lambda: operator.view.filter == "1xyq")
        assert served.records("action") == []


async def test_the_mouse_selects_opens_and_presses_hints(served):
    await served.bash("forbidden")
    await served.bash("ls")
    async with console(served.home) as operator:
        await operator.sees("$ ls")
        await operator.pilot.double_click("#decisions", offset=(5, 3))
        await operator.sees("claude was told: deny")
        await operator.press("escape")

        for text, result in (("[7] Grants", "No grants"), ("zoom", "1 Sessions  2 Approvals")):
            rows = operator.screen.splitlines()
            y = next(y for y, row in enumerate(rows) if text in row)
            await operator.pilot.click(offset=(rows[y].index(text) + 2, y))
            await operator.sees(result)


@pytest.mark.parametrize("by_console", [False, True])
async def test_the_feed_has_no_gap_across_a_restart_of_the_kernel(home, project, by_console):
    def call(command):
        return asyncio.to_thread(send, home, payloads.bash(command, cwd=project))

    launch.start(home)
    await call("echo 1")
    async with console(home) as operator:
        await asyncio.to_thread(launch.stop, home)
        await operator.sees("NO KERNEL")
        if by_console:
            await operator.press("K")
            await operator.is_told("is running")
        else:
            # The console's loop is blocked meanwhile, so it cannot have reconnected.
            launch.start(home)
            send(home, payloads.bash("echo 1.5", cwd=project))
        await call("echo 2")

        expected = ["echo 1", *["echo 1.5"] * (not by_console), "echo 2"]
        await until(lambda: operator.feed == expected)
        await operator.sees("ENFORCING")
