"""The commands that do from a shell what the console's keys do."""

import asyncio
import json
import subprocess

import pytest

from tests.support import payloads
from tests.support.bench import until
from tests.support.plugins import toml, trust, write_plugin
from tests.support.process import LEVERFRAME, leverframe, rows


async def run(*arguments, **options):
    done = await asyncio.to_thread(leverframe, *arguments, **options)
    return done.stdout + done.stderr


async def test_a_request_is_read_approved_for_the_session_and_its_grant_revoked(served, hold):
    with served.kernel.holds.console():
        call = hold("deploy\nmore")
        (request,) = await until(lambda: served.kernel.holds.pending)
        assert "│ deploy\n│ more" in await run("why", request.id)
        assert (await run("approvals")).endswith("deploy … (it goes on)\n")
        await run("approve", request.id, "--scope", "session")

    assert await call == {}
    (grant,) = await asyncio.to_thread(rows, "grants")
    await run("revoke", grant["id"])
    assert (await served.bash("deploy\nmore")).decision == "ask"


async def test_a_refusal_is_explained_and_its_retry_allowed(served):
    await served.bash("forbidden")
    id = served.last["id"]

    assert "forbidden: That is forbidden." in await run("why", id)
    assert json.loads(await run("why", id, "--json"))["detail"]["event"]["command"] == "forbidden"
    assert "no record 999" in await run("why", 999, status=1)
    await run("retry", id)
    assert await served.bash("forbidden") == {}


async def test_what_loses_protection_or_work_needs_consent(served):
    for command in (("breaker", "open", "guard/guard"), ("abort", "--all")):
        assert "Add --yes" in await run(*command, status=1)
    assert await served.bash() == {}

    await run("breaker", "open", "guard/guard", "--yes")
    assert "forced-open" in await run("breakers")
    await run("breaker", "reset", "guard")
    assert await served.bash() == {}
    await run("abort", "--all", "--yes")
    assert (await served.bash()).ends_run


async def test_a_switch_is_undone_and_an_alert_acknowledged(served):
    await served.controls.switch("off", "guard", confirmed=True)
    served.kernel.recorder.alert("test", "Look.")
    await run("undo")
    await run("acknowledge", "test")

    assert (await served.bash("forbidden")).decision == "deny"
    assert served.alerts == []


async def test_the_log_takes_the_consoles_filter(served):
    for command in ("forbidden 1", "ls", "forbidden 2"):
        await served.bash(command)

    def subjects(*options):
        return [row["subject"] for row in rows("log", "--filter", "verdict:deny", *options)]

    assert subjects() == ["forbidden 1", "forbidden 2"]
    assert subjects("--last", 1) == ["forbidden 2"]


@pytest.mark.parametrize("arguments", [(), ("demo",)])
def test_the_console_needs_a_terminal_and_starts_nothing_without_one(home, arguments):
    assert "needs a terminal" in leverframe(*arguments, status=1).stderr
    assert not home.state.exists()


def test_bash_completes_commands_choices_phases_and_paths(tmp_path):
    (tmp_path / "guard").mkdir()
    (tmp_path / "guard.zip").touch()
    script = leverframe("completion", "bash").stdout
    script += """
        tab() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            $(complete -p leverframe | sed 's/.*-F //')
            echo "${COMPREPLY[@]}"
        }
        tab leverframe ackn
        tab leverframe approve 1 --scope al
        tab leverframe disable --phase tool.f
        tab leverframe plugin test gua
        tab leverframe plugin install guard.
        tab leverframe check --event guard.
    """
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)

    assert done.stdout == "acknowledge\nalways\ntool.failure\nguard\nguard.zip\nguard.zip\n"


def test_run_passes_on_the_status_without_a_kernel_and_says_when_no_hook_fired(home, user_home):
    ruin = f"{LEVERFRAME} stop; echo nonsense > {home.state}/port"
    agent = f'[ "$1" = --version ] && exit\n{ruin}\nexit 7'
    (user_home / "bin/claude").write_text(f"#!/bin/sh\n{agent}\n")

    assert "No hook fired" in leverframe("run", "claude", status=7).stderr


def test_odd_input_gets_its_cause_and_no_traceback(home):
    def check(**fields):
        event = json.dumps(payloads.bash("ls") | fields)
        return leverframe("check", "--event", "-", input=event, status=1).stderr

    assert "is not a JSON value" in check(size=float("nan"))
    assert "printable characters" in check(session_id="\ud83d")
    assert "There is no session" in leverframe("log", "--session", "\udcff", status=1).stderr
    (home.state / "port").write_text("")
    assert "holds no port number. Delete it" in leverframe("start", status=1).stderr


def test_check_shows_a_rewrite_and_starts_none_of_the_projects_commands(home, project):
    rule = toml({"name": "a", "command": "rm", "verdict": "modify", "rewrite": "ls {paths}"})
    gate = toml({"commands": ["touch ran"]})
    trust(home, extra=f"[[plugins.rules.rule]]\n{rule}[plugins.quality-gate]\n{gate}")
    for plugin in ("rules", "quality-gate"):
        leverframe("enable", "--plugin", plugin)

    assert "  ls /srv/app.py\n" in leverframe("check", "rm /srv/app.py", cwd=project).stdout
    assert not (project / "ran").exists()


def test_run_says_which_guards_are_not_in_force(home):
    home.prepare()
    home.config.write_text("trusted_plugin = ['mine']")
    leverframe("disable", "--plugin", "shell-gate", "--yes")

    errors = leverframe("run", "claude").stderr

    assert "Did you mean `trusted_plugins`?" in errors
    assert "Unprotected: shell-gate is off" in errors


def test_doctor_warns_while_a_plugin_runs_on_its_last_good_code(home):
    gate = {"name": "check", "phase": "tool.call.before", "effect": "gate"}
    folder = write_plugin(home.config.parent / "mine", [gate], "def check(call, ctx): pass")
    trust(home, folder)
    leverframe("connect", "claude")
    (folder / "hooks.py").write_text("oops(")

    assert "mine failed to load: SyntaxError" in leverframe("doctor").stdout
