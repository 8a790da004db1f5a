from leverframe import modify
from tests.console.rig import console
from tests.support.bench import hook, until


def switches(bench):
    flipped = bench.kernel.switchboard.switches.flipped
    return [(str(s.target), s.mode, s.session, s.until and s.until - bench.now) for s in flipped]


async def test_a_mandatory_plugin_asks_first_and_offers_this_session_for_half_an_hour(served):
    async with console(served.home) as operator:
        await operator.select("plugins", "guard")
        await operator.press("space")
        await operator.sees("guard: Keeps deploys in check.", "▌This session (work), 30 minutes")
        await operator.press("escape")
        assert switches(served) == []

        await operator.press("space", "enter")
        await operator.sees("UNPROTECTED", "guard is off for session s1", "◐ partly")
        assert await served.bash("forbidden") == {}
        assert (await served.bash("forbidden", session="s2")).decision == "deny"

        served.now += 1801
        await operator.sees("ENFORCING")
        assert (await served.bash("forbidden")).decision == "deny"


async def test_space_switches_an_optional_plugin_at_once_and_undo_takes_it_back(served):
    await served.plugin("loud", hook(lambda call, ctx: modify(command="LS"), "transform"))
    async with console(served.home) as operator:
        await operator.select("plugins", "loud")
        await operator.press("space")
        await operator.sees("○ OFF", "1 switched off")
        assert await served.bash() == {}

        await operator.press("u")
        await operator.is_told("Undid")
        assert (await served.bash()).arguments == {"command": "LS"}


async def test_a_phase_is_switched_for_the_session_in_scope_and_back_on(served):
    await served.bash(session="s2")
    async with console(served.home) as operator:
        await operator.select("sessions", "s2")
        await operator.press("enter")
        await operator.select("phases", "tool.call.before")
        await operator.press("space", "down", "enter")
        await operator.sees("○ OFF tool.call.before")
        assert switches(served) == [("tool.call.before", "off", "s2", None)]
        assert await served.bash("forbidden", session="s2") == {}

        await operator.press("space")
        await operator.sees("ENFORCING")
        assert (await served.bash("forbidden", session="s2")).decision == "deny"


async def test_the_form_puts_a_plugin_in_one_phase_in_shadow_for_a_time(served):
    async with console(served.home) as operator:
        await operator.select("plugins", "guard")
        await operator.press("s", "right", "down", "right", "down", "right", "down", "right")
        await operator.press("enter")
        await operator.sees("mandatory protection")
        await operator.press("y")
        await until(lambda: switches(served))

        assert switches(served) == [("guard in tool.call.before", "shadow", "s1", 7200)]
        assert await served.bash("forbidden") == {}
        await operator.sees("◌ deny")


async def test_one_hook_is_switched_from_its_manifest_and_restored_from_the_list(served):
    await served.plugin("pair", *(hook(lambda call, ctx: None, name=name) for name in "ab"))
    async with console(served.home) as operator:
        await operator.select("plugins", "pair")
        await operator.press("enter")
        await operator.sees("medium risk", "can refuse operations", "pair/b")
        await operator.press("down", "space")
        await operator.sees("○ OFF")
        await served.bash()
        assert served.runs()[-2:] == [("pair", "ok"), ("pair", "off")]

        await operator.press("escape", "9", "space")
        await operator.sees("Nothing is switched off")
        await served.bash()
        assert served.runs()[-2:] == [("pair", "ok"), ("pair", "ok")]


async def test_everything_is_switched_off_and_the_warning_shows_at_any_size(served):
    async with console(served.home, size=(60, 16)) as operator:
        await operator.press("S", "enter")
        await operator.sees("mandatory protection")
        await operator.press("y")
        await operator.sees("UNPROTECTED", "guard is off")

        assert switches(served) == [("everything", "off", "", 1800)]


async def test_a_plugin_that_is_off_by_default_is_listed_last_until_space_starts_it(served):
    await served.plugin("extra", hook(lambda call, ctx: None), on_by_default=False)
    await served.plugin("usual", hook(lambda call, ctx: None))
    async with console(served.home) as operator:
        await operator.select("plugins", "extra")
        assert operator.board.current.find("extra") > operator.board.current.find("usual")
        assert "OFF" not in operator.screen

        await operator.press("space")
        await served.bash()
        assert ("extra", "ok") in served.runs()


async def test_a_chain_lists_the_hooks_in_use_first_and_fills_its_dialog(served):
    async with console(served.home, size=(80, 24)) as operator:
        await operator.select("phases", "tool.call.before")
        await operator.press("enter")
        await operator.sees("▌● on", "○ off", "1 of ")

        rows = operator.screen.splitlines()
        assert "OFF" not in operator.screen
        assert "┗" in rows[1 + next(n for n, row in enumerate(rows) if "esc close" in row)]
