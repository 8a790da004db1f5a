import asyncio

import pytest

from leverframe.core.approvals import Fate
from leverframe_console.dialogs import request
from tests.console.rig import console
from tests.support import payloads
from tests.support.bench import until


async def test_a_request_shows_its_grounds_and_is_allowed_once(served, hold):
    await served.bash("make build")
    async with console(served.home) as operator:
        call = hold("deploy --now\necho done")
        await operator.review()
        await operator.sees(
            "│ deploy --now", "│ echo done", "2 lines, 22 characters", "5:00 left", "$ make build"
        )
        await operator.sees("guard (deploy): Deploys need a person.")
        await operator.press("a")

        assert await call == {}
        again = hold("deploy --now\necho done")
        await until(lambda: served.kernel.holds.pending)
        assert not again.done()


@pytest.mark.parametrize(("key", "scope"), [("s", "session"), ("r", "always")])
async def test_a_grant_lasts_until_it_is_revoked(served, hold, key, scope):
    async with console(served.home) as operator:
        call = hold()
        await operator.review()
        await operator.press(key)

        assert await call == {}
        assert [grant.scope for grant in served.kernel.grants.in_force] == [scope]
        assert await served.bash("deploy") == {}
        await operator.select("grants", "g1")
        await operator.sees("guard: deploy")
        await operator.press("x")
        await until(lambda: not served.kernel.grants.in_force)


async def test_a_request_is_denied_with_or_without_a_message(served, hold):
    async with console(served.home) as operator:
        call = hold()
        await operator.review()
        await operator.press("d")
        assert "The operator said no" in (await call).reason

        call = hold()
        await operator.review()
        await operator.press("m")
        await operator.type("ask Sam")
        assert (await call).decision == "deny"
        assert (await call).reason.endswith("ask Sam")

        call = hold()
        await until(lambda: operator.view.queue and served.kernel.holds.pending)
        await operator.press("2", "d", "enter")
        assert (await call).decision == "deny"


async def test_repeating_a_key_does_not_allow_the_next_request(served, hold, monkeypatch):
    async with console(served.home) as operator:
        first, second = hold("deploy one"), hold("deploy two")
        await until(lambda: len(operator.view.queue) == 2)
        await operator.review()
        monkeypatch.setattr(request, "ARMING_S", 600)
        await operator.press("a", "a", "2", "enter")
        await operator.sees("│ deploy two", "allow once")
        await operator.press("enter", "a", "s", "r")

        assert await first == {}
        assert not second.done()
        assert len(served.kernel.holds.pending) == 1


async def test_a_new_request_takes_no_keys_from_a_filter_being_typed(served, hold):
    async with console(served.home) as operator:
        await operator.press("/")
        call = hold()
        await operator.sees("1 WAITING")
        await operator.type("was")

        assert operator.view.filter == "was"
        assert not call.done()


async def test_an_answer_is_bound_to_its_request_when_another_console_came_first(served, hold):
    async with console(served.home) as slow, console(served.home) as quick:
        first, second = hold("deploy one"), hold("deploy two")
        await until(lambda: len(slow.view.queue) == 2)
        await slow.review()
        await quick.review()
        await quick.press("d")
        await slow.sees("No longer waiting")
        await slow.press("a", "n")
        await slow.sees("│ deploy two", "1 of 1")

        assert (await first).decision == "deny"
        assert not second.done()


async def test_an_edit_is_a_diff_and_a_long_file_can_be_read_to_its_end(served):
    edit = {"file_path": "deploy.yml", "old_string": "a\nb", "new_string": "a\nc"}
    write = {"file_path": "deploy.sh", "content": "harmless\n" * 3000 + "the sting"}
    async with console(served.home, size=(60, 16)) as operator:
        for tool, arguments, keys, shown in (
            ("Edit", edit, (), ("- b", "+ c")),
            ("Write", write, ("G",), ("+ the sting",)),
        ):
            call = asyncio.create_task(
                served.send(payloads.tool_event("PreToolUse", tool, arguments))
            )
            await operator.review()
            await operator.sees("deploy.", "allow once", "deny with a message")
            if tool == "Write":
                await operator.sees("3,001 lines")
            await operator.press(*keys)
            await operator.sees(*shown)
            await operator.press("d")
            await call


async def test_a_request_that_expires_under_its_dialog_cannot_be_allowed(served, hold):
    async with console(served.home) as operator:
        call = hold()
        await operator.review()
        served.kernel.holds.settle(operator.view.queue[0]["id"], Fate.EXPIRED)
        await operator.sees("No longer waiting")
        await operator.press("r", "escape")
        await operator.sees("has expired")

        assert (await call).decision == "ask"
        assert operator.view.status["grants"] == []


async def test_no_toast_covers_the_answers(served, hold):
    async with console(served.home, size=(80, 24)) as operator:
        await operator.press("w")
        await operator.is_told("Nothing waits")
        hold()
        await operator.review()

        assert not operator.toasts


async def test_a_denied_call_is_allowed_once_on_its_retry(served):
    await served.bash("forbidden")
    async with console(served.home) as operator:
        await operator.select_decision("forbidden")
        await operator.press("r", "y")
        await operator.is_told("allowed once")

        assert await served.bash("forbidden") == {}
        assert (await served.bash("forbidden")).decision == "deny"


async def test_a_key_tells_the_kernel_that_someone_is_back(served):
    async with console(served.home) as operator:
        served.kernel.holds.away = True
        await operator.press("j")

        await until(lambda: served.kernel.holds.attended)


async def test_quitting_says_what_happens_and_lets_no_held_call_run(served, hold):
    async with console(served.home) as operator:
        call = hold()
        await until(lambda: operator.view.queue)
        await operator.press("q")
        await operator.sees("keeps guarding 1 live session", "the 1 call waiting now")
        await operator.press("enter")
        assert operator.app.return_code is None
        await operator.press("q", "y")
        await until(lambda: operator.app.return_code == 0)

    assert (await call).decision == "ask"


async def test_a_read_only_console_holds_nothing_and_changes_nothing(served, hold):
    async with console(served.home, read_only=True) as watcher:
        assert (await served.bash("deploy")).decision == "ask"
        await watcher.press("1", "p")
        await watcher.is_told("read-only")
        await watcher.press("x", "y", "6", "space", "enter", "space", "escape", "X", "S", "u")
        async with console(served.home):
            call = hold()
            await watcher.review()
            await watcher.press("a", "s", "r", "d", "m")

            assert not call.done()
            assert served.records("action") == []
