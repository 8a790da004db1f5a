"""Approval, updates, tampering, linked folders and the admin policy, in a running kernel."""

import asyncio
import json
from dataclasses import replace

import pytest

from leverframe.core.errors import LeverframeError, UnconfirmedError
from leverframe.core.phases import PHASES
from leverframe.engine.plugin_controls import PluginControls
from leverframe.plugins import manifest, signature, source
from leverframe.plugins.candidate import Candidate
from leverframe.server import chores
from tests.support.bench import until
from tests.support.installing import GATE, gate, install, reviewed, run_of, ssh_key
from tests.support.plugins import write_plugin


def says(word):
    return f"check = lambda call, ctx: deny({word!r})"


@pytest.fixture
async def guard(bench, user_home):
    await install(bench, folder := gate(user_home / "guard", says("first"), mandatory=True))
    return folder


@pytest.fixture
async def watching(bench):
    task = asyncio.create_task(chores.watch_settings(bench.kernel))
    yield
    task.cancel()
    await asyncio.wait([task])


@pytest.fixture
def policy(bench, home):
    async def write(text):
        home.config.with_name("policy.toml").write_text(text)
        await bench.kernel.reload()

    return write


async def reason(bench):
    return (await bench.bash()).reason


def alerted(bench, words):
    return any(words in text for text in bench.alerts)


def installed_copy(bench):
    return bench.kernel.roster.plugins["guard"].folder


async def test_it_goes_live_mid_session_and_outlasts_its_source_and_a_restart(bench, user_home):
    assert await bench.bash() == {}
    await install(bench, folder := gate(user_home / "guard", says("first")))
    assert (await reason(bench)).endswith("first")

    folder.rename(user_home / "moved")
    await bench.restart()
    assert (await reason(bench)).endswith("first")
    (record,) = [each for each in bench.records("action") if each["command"] == "plugin install"]
    assert record["digest"].startswith(installed_copy(bench).name)


async def test_the_bytes_that_run_are_those_that_were_reviewed(bench, user_home):
    folder, controls = gate(user_home / "guard", says("first")), PluginControls(bench.kernel)
    with Candidate(source.parse(str(folder))) as candidate:
        gate(folder, says("swapped at the source"))
        await controls.plugin_install(**candidate.request("on"))
    with Candidate(source.parse(str(folder))) as candidate:
        (candidate.folder / "hooks.py").write_text("check = print")
        with pytest.raises(LeverframeError, match="changed after"):
            await controls.plugin_install(**candidate.request("on"))

    assert (await reason(bench)).endswith("first")


async def test_it_can_be_installed_in_shadow_or_off_and_without_a_phase(bench, user_home):
    hooks = [GATE | {"phase": ["tool.call.before", "prompt.submit"]}]
    folder = write_plugin(user_home / "guard", hooks, says("first"))
    await install(bench, folder, "shadow")
    assert await bench.bash() == {}
    assert run_of(bench, "guard")["shadow"]

    await install(bench, folder, "off")
    assert await bench.bash() == {}
    assert run_of(bench, "guard")["status"] == "off"

    await install(bench, folder, "on", without=["prompt.submit"])
    assert (await bench.bash()).decision == "deny"
    assert (await bench.event("UserPromptSubmit", prompt="go")).decision is None


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("\n1 / 0", "ZeroDivisionError: division by zero, at hooks.py:3"),
        ("", "no function `check`"),
    ],
)
async def test_a_failed_install_leaves_nothing_behind(bench, home, user_home, code, cause):
    with pytest.raises(LeverframeError, match=cause):
        await install(bench, gate(user_home / "broken", code, mandatory=True), "shadow")

    assert list(home.state.glob("plugins/*")) == []
    assert (await bench.controls.status())["switches"] == []
    assert await bench.bash() == {}


async def test_a_failed_update_leaves_the_old_version_guarding(bench, guard):
    with pytest.raises(LeverframeError, match="SyntaxError"):
        await install(bench, gate(guard, "def ("), None)
    await bench.restart()

    assert (await reason(bench)).endswith("first")


async def test_a_bundled_name_cannot_be_taken(bench, user_home):
    with pytest.raises(LeverframeError, match="already named shell-gate"):
        await install(bench, gate(user_home / "shell-gate"))


async def test_a_changed_source_comes_up_for_review_while_the_old_version_guards(
    bench, home, watching, guard
):
    gate(guard, says("second"), {"network": True}, mandatory=True, version="2.0.0")
    await until(lambda: alerted(bench, "leverframe plugin update guard"))
    assert (await reason(bench)).endswith("first")

    found = reviewed(home, guard)
    assert (found.replaces, found.version, found.asks_for_more) == ("1.0.0", "2.0.0", True)
    assert [(row.kind, row.change) for row in found.permissions] == [("network", "new")]
    assert {row.change for row in found.files} == {"changed"}
    old = installed_copy(bench)
    await install(bench, guard, None)
    assert (await reason(bench)).endswith("second")
    assert (bench.alerts, old.exists()) == ([], False)


@pytest.mark.parametrize("file", ["hooks.py", "plugin.toml", "__pycache__/hooks.cpython-311.pyc"])
async def test_files_changed_after_approval_do_not_run(bench, guard, file):
    (path := installed_copy(bench) / file).parent.mkdir(exist_ok=True)
    path.write_text("check = lambda call, ctx: None")
    assert "changed after their approval" in await reason(bench)

    await bench.restart()
    assert "changed after their approval" in await reason(bench)
    assert alerted(bench, "`leverframe plugin update guard`")
    await install(bench, guard, None)
    assert (await reason(bench)).endswith("first")


async def test_a_running_worker_imports_no_changed_file_and_the_change_is_noticed(
    bench, user_home, watching
):
    code = "check = lambda call, ctx: call.command == 'late' and __import__('late').X or None"
    (gate(user_home / "guard", code, mandatory=True) / "late.py").write_text("X = deny = 1")
    await install(bench, user_home / "guard")
    assert await bench.bash() == {}
    await asyncio.sleep(0.02)  # File times are coarse.
    (installed_copy(bench) / "late.py").write_text("X = None")

    assert "changed after" in (await bench.bash("late")).reason
    await until(lambda: alerted(bench, "changed after their approval"))


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "is damaged"), ('{"format": 2}', "by a later Leverframe")]
)
async def test_a_guard_whose_record_cannot_be_read_keeps_refusing(bench, guard, text, cause):
    bench.kernel.loader.shelf.record("guard").write_text(text)
    await bench.restart()
    assert cause in await reason(bench)

    await PluginControls(bench.kernel).plugin_remove("guard", confirmed=True)
    assert (await bench.bash(), bench.alerts) == ({}, [])


async def test_a_record_of_the_first_format_opens(bench, guard):
    path = bench.kernel.loader.shelf.record("guard")
    hook = {"name": "check", "phase": ["tool.call.before"], "effect": "gate"}
    first = {
        "format": 1,
        "name": "guard",
        "kind": "leverframe",
        "source": {"location": "https://example.com/guard.git"},
        "digest": json.loads(path.read_text())["digest"],
        "manifest": {"version": "1.0.0", "api": ">=1,<2", "hooks": [hook]},
    }
    path.write_text(json.dumps(first))
    await bench.restart()

    assert (await reason(bench)).endswith("first")


async def test_versions_are_checked_at_each_load(bench, user_home, monkeypatch):
    versions = '[phase_versions]\n"tool.call.before" = 1'
    hooks = [GATE | {"mandatory": True}]
    await install(bench, write_plugin(user_home / "guard", hooks, says("first"), versions))

    async def load_with(version):
        later = dict(PHASES, **{GATE["phase"]: replace(PHASES[GATE["phase"]], version=version)})
        with monkeypatch.context() as patch:
            patch.setattr(manifest, "PHASES", later)
            await bench.kernel.reload()

    await load_with(2)
    assert alerted(bench, "Version 1 of tool.call.before is deprecated")
    await load_with(3)
    assert alerted(bench, "is at version 3, not 1; update the plugin")
    record = bench.kernel.loader.shelf.record("guard")
    record.write_text(record.read_text().replace(">=1,<2", "<1"))
    await bench.restart()
    assert "has plugin API 1.0" in await reason(bench)


async def test_a_linked_folder_reloads_on_save_until_it_asks_for_more(bench, user_home, watching):
    await install(bench, folder := gate(user_home / "guard", says("first")), linked=True)
    first = installed_copy(bench)
    gate(folder, says("second"), tools=["shell"])
    await until(lambda: installed_copy(bench) != first)
    assert (await reason(bench)).endswith("second")

    (folder / "hooks.py").write_text("def (")
    await until(lambda: alerted(bench, "SyntaxError"))
    assert (await reason(bench)).endswith("second")

    gate(folder, says("third"), {"read": ["~"]}, tools=["shell"])
    await until(lambda: alerted(bench, "asks for more"))
    assert (await reason(bench)).endswith("second")


async def test_removal_is_confirmed_and_leaves_neither_files_nor_switches(bench, home, guard):
    controls = PluginControls(bench.kernel)
    await bench.configure("[plugins.guard]\nmax_forced_turns = 1")
    with pytest.raises(UnconfirmedError, match="mandatory protection"):
        await controls.plugin_remove("guard")
    await bench.controls.switch("shadow", "guard", confirmed=True)
    await controls.plugin_remove("guard", confirmed=True)

    assert (list(home.state.glob("plugins/*")), bench.alerts) == ([], [])
    assert (await bench.controls.status())["switches"] == []


async def test_the_policy_refuses_an_unsigned_tampered_or_foreign_plugin(
    bench, home, user_home, policy
):
    home.config.with_name("allowed_signers").write_text(ssh_key(user_home / "team"))
    ssh_key(user_home / "stranger")
    await policy("require_signatures = true")
    folder = gate(user_home / "guard", says("first"))
    with pytest.raises(LeverframeError, match="it is not signed"):
        await install(bench, folder)
    signature.sign(folder, user_home / "stranger")
    with pytest.raises(LeverframeError, match="not among your allowed signers"):
        await install(bench, folder)

    signature.sign(folder, user_home / "team")
    assert reviewed(home, folder).signer.startswith("team@example.com (SHA256:")
    await install(bench, folder)
    (folder / "extra.py").write_text("")
    with pytest.raises(LeverframeError, match="changed after signing"):
        await install(bench, folder)
    await policy("")
    with pytest.raises(LeverframeError, match="tampered"):
        await install(bench, folder)
    assert (await reason(bench)).endswith("first")


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("require_signatures = true", "requires a signature"),
        ('banned_plugins = ["guard"]', "bans guard"),
        ('allowed_plugins = ["other"]', "does not list guard"),
        ('max_risk = "low"', "low risk at most"),
        ('banned_phases = ["tool.call.before"]', "bans plugins from tool.call.before"),
        ('allowed_phases = ["session.end"]', "bans plugins from tool.call.before"),
    ],
)
async def test_a_policy_applies_to_what_is_installed_already(bench, guard, policy, rules, cause):
    await policy(rules)

    assert await bench.bash() == {}
    assert alerted(bench, cause)
    assert "shell-gate" in {run["plugin"] for run in bench.last["hooks"]}
    with pytest.raises(LeverframeError, match=cause):
        await install(bench, guard)
    await policy("")
    assert (await reason(bench)).endswith("first")


@pytest.mark.parametrize("rules", ["allow_trusted_plugins = false", "require_signatures = true"])
async def test_a_policy_can_keep_trusted_plugins_from_being_imported(
    bench, user_home, policy, rules
):
    await policy(rules)
    await bench.load(gate(user_home / "mine", f"open('{user_home}/ran', 'w'); {says('mine')}"))

    assert alerted(bench, "forbids `trusted_plugins`")
    assert (await bench.bash(), (user_home / "ran").exists()) == ({}, False)


async def test_a_lock_outranks_switches_and_reloads_live(bench, tmp_path, monkeypatch, guard):
    monkeypatch.setattr("leverframe.config.policy.SYSTEM_POLICY", tmp_path / "etc/policy.toml")
    watching = asyncio.create_task(chores.watch_settings(bench.kernel))
    await bench.controls.switch("off", "guard", confirmed=True)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/policy.toml").write_text('[[locks]]\nplugin = "guard"')
    await until(lambda: bench.kernel.roster.locks)
    watching.cancel()
    await asyncio.wait([watching])

    assert (await reason(bench)).endswith("first")
    for target in ({"plugin": "guard"}, {"phase": "tool.call.before"}, {}):
        with pytest.raises(LeverframeError, match="locks guard on"):
            await bench.controls.switch("shadow", **target, confirmed=True)
    with pytest.raises(LeverframeError, match="locks guard on"):
        await PluginControls(bench.kernel).plugin_remove("guard", confirmed=True)
    with pytest.raises(LeverframeError, match="locks guard on"):
        await install(bench, gate(guard, phase="prompt.submit"), None)


async def test_a_policys_settings_replace_the_users(bench, guard, policy):
    await bench.configure("[plugins.guard]\nmax_forced_turns = 50")
    await policy("[plugins.guard]\nmax_forced_turns = 2")

    assert bench.kernel.forced_turn_cap("guard") == 2


async def test_a_broken_policy_keeps_the_last_good_one_or_lets_no_plugin_run(bench, guard, policy):
    await policy("baned_plugins = []")
    assert alerted(bench, "policy.toml:1: baned_plugins: There is no key")
    assert "the admin policy cannot be read" in await reason(bench)

    await policy('banned_plugins = ["guard"]')
    await policy("[")
    await bench.restart()
    assert alerted(bench, "bans guard")


async def test_trusted_plugins_each_import_their_own_library(bench, user_home):
    for name in ("one", "two"):
        code = "import own_words\ncheck = lambda call, ctx: annotate(word=own_words.WORD)"
        (gate(user_home / name, code) / "own_words.py").write_text(f"WORD = {name!r}")
        await bench.load(user_home / name)
    await bench.bash()

    assert bench.runs("notes") == [("one", {"word": "one"}), ("two", {"word": "two"})]
