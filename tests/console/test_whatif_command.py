"""What-if on the command line and in the plugin review."""

import json
import os
import subprocess

import pytest

from leverframe import ask
from leverframe.analysis.rerun.set_up import Proposal
from leverframe.analysis.whatif import Totals, Window, what_if
from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.hosts.known import ADAPTERS
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.source import parse
from leverframe_console.cli import main
from tests.console.rig import console
from tests.console.terminal import Terminal
from tests.console.test_hostile import HOSTILE, assert_harmless
from tests.support import keys, payloads
from tests.support.bench import hook
from tests.support.installing import gate, needs_confinement
from tests.support.model import shell, use
from tests.support.plugins import on, trust, write_plugin
from tests.support.process import LEVERFRAME, leverframe, rows, send

PUBLISHES = """
    print("loaded")
    check = lambda call, ctx: deny("No.") if "publish" in call.command else None
"""


def test_a_real_session_differs_only_by_the_stops_of_a_plugin_that_is_left_out(
    claude, project, policy
):
    policy(
        "impure",
        "tool.call.before",
        "gate",
        "return deny('No.') if 'own' in event.command else None",
    )
    (project / "reset.sh").write_text("git reset --hard\n")
    task = use("Agent", description="A task", prompt="SUBTASK", run_in_background=False)
    # Should the gate fail, these touch only the test's own project.
    claude.play(
        *([shell("echo one"), shell("git checkout app.py")], shell("echo own"), task),
        *(shell("touch made"), shell("rm made"), shell("sh reset.sh"), shell("rm -rf .git")),
        subagents={"SUBTASK": [shell("git reset --hard")]},
        prompts=["go", "/compact", "next"],
        run=True,
    )
    leverframe("stop")
    (project / "reset.sh").unlink()
    (project / "app.py").write_text("committed\n")
    log = rows("log", "--all")
    stops = [row["id"] for row in log if row.get("by") == "shell-gate"]

    assert "No difference" in leverframe("whatif", "--fail-on-change").stdout
    *differences, totals = rows("whatif", "--without", "shell-gate")
    assert [row["id"] for row in differences] == stops
    assert (len(stops), totals["changed"]) == (4, 4)
    said = leverframe("whatif", "--without", "shell-gate", "--fail-on-change", status=1).stdout
    assert "was shell-gate, rule git-discard" in said
    assert rows("log", "--all") == log


@pytest.mark.parametrize("name", ADAPTERS)
def test_on_every_host_with_every_plugin_on_only_a_change_makes_a_difference(
    request, name, home, project
):
    host = request.getfixturevalue(name)
    rewrite = {"name": "run", "phase": "tool.call.before", "effect": "transform", "pure": True}
    source = f"def run(event, ctx): {on('old', 'modify(command=NEW)')}\nNEW = 'echo new'"
    trust(home, write_plugin(project.parent / "rewriter", [rewrite], source))
    (project / "notes.txt").write_text(f"{keys.github_token()}\n")
    host.supervise()
    host.leverframe("start")
    for plugin in Control(home).call("status")["plugins"]:
        Control(home).call("switch", mode="on", plugin=plugin["name"], confirmed=True)
    commands = ("echo old", "git reset --hard", "cat notes.txt; false", "seq 9000", "rm -rf .git")
    host.play(*map(host.shell, commands))
    launch.stop(home)
    (project / "app.py").write_text("committed\n")
    stops = [row["id"] for row in rows("log") if row["by"] == "shell-gate"]

    (totals,) = rows("whatif")
    assert (totals["changed"], totals["reasons"]) == (0, {})
    *differences, _ = rows("whatif", "--without", "shell-gate")
    assert [row["id"] for row in differences] == stops
    assert len(stops) == 2


def test_with_no_history_it_says_where_to_get_some_and_no_check_passes():
    assert "leverframe import" in leverframe("whatif").stdout
    assert "no decision" in leverframe("whatif", "--fail-on-change", status=1).stderr
    assert "no journal" in leverframe("verify", status=1).stderr


def test_a_read_only_copy_of_the_state_gives_the_same_answers(home, monkeypatch, capsys):
    leverframe("start")
    send(home, payloads.bash("rm -rf ~"))
    leverframe("stop")
    files = {*home.state.glob("*.db*")}
    # Root can write anywhere, so the folder's mode would show nothing.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, *how: path != home.state and access(path, *how))
    monkeypatch.setattr(os, "nice", lambda _: 0)

    for command in ("log", "stats", "whatif --without shell-gate"):
        assert main(command.split()) == 0
        assert "delete-home" in capsys.readouterr().out
    assert {*home.state.glob("*.db*")} == files


async def test_the_bar_makes_way_for_differences_and_a_closed_pipe_hides_none(bench):
    for _ in range(2):
        await bench.bash("rm -rf ~")
    argv = (LEVERFRAME, "whatif", "--without", "shell-gate", "--fail-on-change")
    with Terminal(*argv) as terminal:
        terminal.wait_for("would differ")
    shown = [line.rpartition(b"\x1b[2K")[2] for line in terminal.output.split(b"\n")]
    assert b"Rerunning" in terminal.output
    assert [line.split()[0].isdigit() for line in shown if b"rm -rf" in line] == [True, True]

    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 1


def test_a_set_up_that_does_not_load_fails_the_check(home, policy):
    policy("mine", "tool.call.before", "gate", "return None")
    leverframe("start")
    send(home, payloads.bash("ls"))
    leverframe("stop")
    (home.config.parent / "mine/hooks.py").write_text("def run(")

    said = leverframe("whatif", "--fail-on-change", status=1).stderr
    assert said.count("mine failed to load: SyntaxError") == 1
    leverframe("whatif", "--fail-on-change", "--without", "mine")


@needs_confinement
async def test_a_trial_counts_only_what_its_own_plugin_changes(bench, user_home):
    await bench.plugin("mine", hook(lambda *_: None, pure=True))
    await bench.bash("publish")
    await bench.bash("ls")
    await bench.plugin("mine", hook(lambda call, _: ask("Since edited."), pure=True))
    folder = gate(user_home / "theirs", PUBLISHES, pure=True)

    with Candidate(parse(str(folder))) as candidate:
        proposal, totals = Proposal(staged=[(candidate.installation, candidate.folder)]), Totals()
        found = what_if(bench.home, proposal, Window(), totals, lambda *_: None)
        assert [each.subject async for each in found] == ["publish"]


@needs_confinement
def test_a_review_runs_the_plugin_only_when_asked(home, user_home):
    leverframe("start")
    for command in ("publish \x1b[2J", "ls", "rm -rf ~ # publish"):
        send(home, payloads.bash(command))
    folder = gate(user_home / "theirs", PUBLISHES, pure=True)

    assert "Add --whatif" in leverframe("plugin", "review", folder).stdout
    said = leverframe("plugin", "install", folder, "--whatif", status=1).stdout
    assert "This would have stopped 1 of your last 3 calls." in said
    assert "\x1b" not in said
    gate(folder, PUBLISHES)
    found = json.loads(leverframe("plugin", "review", folder, "--whatif", "--json").stdout)
    assert "none of its hooks is declared pure" in found["whatif"]["sentences"][0]
    gate(folder, "import nothing", pure=True)
    assert "does not load" in leverframe("plugin", "review", folder, "--whatif", status=1).stderr


@needs_confinement
async def test_the_console_tries_a_plugin_at_a_key(served, user_home):
    gate(user_home / "mine", PUBLISHES, pure=True)
    await served.bash(f"publish {HOSTILE}")
    await served.bash("ls")
    async with console(served.home) as operator:
        await operator.press("i")
        await operator.type("mine")
        await operator.sees("None of it has run yet", "try on history")
        await operator.press("t")
        await operator.sees("This would have stopped 1 of your last 2 calls.")
        assert_harmless(operator.screen)
        await operator.press("t", "escape")

    assert "mine" not in served.kernel.roster.plugins
