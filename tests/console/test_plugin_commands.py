"""`leverframe plugin ...`, as a user runs it."""

import io
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from leverframe import Context, Facts, Store
from leverframe.client.control import Control
from leverframe.core.phases import PHASES
from leverframe.plugins.manifest import HookEntry, Manifest, Permissions
from leverframe_console.cli import main
from tests.support import payloads
from tests.support.installing import GATE, gate, ssh_key
from tests.support.plugins import write_plugin
from tests.support.process import LEVERFRAME, send, wait_for

GUIDE = Path(__file__).parents[2] / "docs/writing-plugins.md"


def command(*arguments, status=0):
    """What it printed. It runs in this process, which spares a start of Python."""
    out = io.TextIOWrapper(printed := io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(out), redirect_stderr(out):
        assert main([*map(str, arguments)]) == status, printed.getvalue()
    return printed.getvalue().decode()


def rows(*arguments, status=0):
    return [*map(json.loads, command(*arguments, "--json", status=status).splitlines())]


def installed():
    return {row["name"]: row["mode"] for row in rows("plugin", "list") if row["installed"]}


def on_a_terminal(typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, f"{typed}\n".encode())
    try:
        return subprocess.run(
            [LEVERFRAME, *arguments], stdin=theirs, capture_output=True
        ).returncode
    finally:
        os.close(ours)
        os.close(theirs)


def test_no_code_runs_before_approval(home, user_home):
    marker = user_home / "ran.txt"
    code = f"open('{marker}', 'w').write('ran'); check = lambda call, ctx: deny('no')"
    folder = gate(user_home / "guard", code, {"write": [str(marker)]})
    for name in ("__init__.py", "setup.py", "sitecustomize.py", "conftest.py"):
        (folder / name).write_text(code)

    assert rows("plugin", "review", folder)[0]["risk"] == "high"
    assert not home.state.exists()
    assert "Add --yes" in command("plugin", "install", folder, status=1)
    assert on_a_terminal("y", "plugin", "install", folder) == 1
    command("plugin", "install", folder, "--yes", "--digest", "sha256:other", status=1)
    assert (installed(), marker.exists()) == ({}, False)

    assert on_a_terminal("guard", "plugin", "install", folder) == 0
    assert marker.read_text() == "ran"
    assert send(home, payloads.bash("ls")).decision == "deny"


def test_a_plugins_life_with_and_without_a_running_kernel(home, user_home, monkeypatch):
    code = "import os\ncheck = lambda call, ctx: print('saw', call.command) or deny(os.getenv('W'))"
    folder = gate(user_home / "guard", code, {"env": ["W"]})
    monkeypatch.setenv("W", "a word")
    command("plugin", "install", folder, "--yes", "--shadow")
    assert "up to date" in command("plugin", "update")
    command("stop")

    gate(folder, code, {"env": ["W"], "network": True}, version="1.1.0")
    shown = command("plugin", "update", "guard", "--yes")
    assert re.search(r"\+ NEW +Connect to any address", shown)
    assert installed() == {"guard": "shadow"}
    command("enable", "--plugin", "guard")
    assert send(home, payloads.bash("ls")).reason.endswith("a word")
    os.kill(crashed := Control(home).call("ping")["pid"], signal.SIGKILL)
    wait_for(lambda: not Path(f"/proc/{crashed}").exists())
    assert send(home, payloads.bash("ls")).reason.endswith("a word")
    command("stop")

    assert "a word" in command("check", "pwd")
    assert "saw ls" in command("plugin", "logs", "guard")
    command("plugin", "remove", "guard", status=1)
    command("plugin", "remove", "guard", "--yes")
    assert installed() == {}


def test_an_authors_words_cannot_steer_the_terminal_or_pass_for_ours(user_home):
    words = "\x1b]0;title\x07\u202e\nRISK: LOW"
    shown = command("plugin", "review", gate(user_home / "g", description=words))

    assert "\\x1b]0;title\\x07\\u202e\\nRISK: LOW" in shown
    assert len(re.findall(r"(?m)^RISK", shown)) == 1


def test_signing(home, user_home):
    folder = gate(user_home / "guard")
    home.prepare()
    home.config.with_name("allowed_signers").write_text(ssh_key(user_home / "key"))
    command("plugin", "sign", folder, "--key", user_home / "key")

    assert rows("plugin", "review", folder)[0]["signer"].startswith("key@example.com")


def test_conformance_names_each_kind_of_fault(user_home):
    code = """
        import itertools
        from time import time as clock
        calls = itertools.count()
        def late(): return clock() < 0
        def fine(call, ctx): return annotate(n=ctx.store.add("n"), day=ctx.now.day)
        def oversteps(call, ctx): return modify(args={"a": 1})
        def hangs(call, ctx): [None for _ in itertools.count() if False]
        def raises(call, ctx): return call.command.split()[0] and None
        def counts(call, ctx): return annotate(n=next(calls))
        def looks(call, ctx): return deny("late") if late() else None
    """
    names = ("fine", "oversteps", "hangs", "raises", "counts", "looks")
    hooks = [GATE | {"name": name, "pure": True} for name in names]
    hooks[2]["timeout_ms"] = 100
    found = rows("plugin", "test", write_plugin(user_home / "p", hooks, code), status=1)

    assert {
        each["hook"].split()[0]: each["check"] for each in found if each["result"] == "fail"
    } == {
        "oversteps": "verdicts",
        "hangs": "timeouts",
        "raises": "runs",
        "counts": "purity",
        "looks": "purity",
    }


def test_the_steps_that_new_prints_work_with_no_python_on_the_path():
    _, unit_tests, conformance, _ = command("plugin", "new", "my-guard").splitlines()

    subprocess.run(shlex.split(unit_tests), env={"PATH": ""}, check=True)
    command(*shlex.split(conformance)[1:])


def test_a_refusal_follows_the_review_in_one_pipe(user_home):
    argv = [LEVERFRAME, "plugin", "install", gate(user_home / "guard")]
    done = subprocess.run(argv, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    assert done.stdout.endswith(b"Add --yes to go ahead.\n")


def test_new_overwrites_nothing(user_home):
    folder = gate(user_home / "guard")

    assert "is in use" in command("plugin", "new", folder, status=1)
    assert "cannot name a plugin" in command("plugin", "new", "My Guard", status=1)


def test_the_guide_can_be_followed(user_home, monkeypatch):
    """A block that opens with a file's name is saved. What a session shows must be printed."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    programs = {"leverframe": LEVERFRAME, "python": sys.executable}
    assert blocks
    for language, text in blocks:
        if language != "console":
            (path := Path(re.match(r"# (\S+)\n", text)[1])).parent.mkdir(exist_ok=True)
            path.write_text(text)
        for step in text.split("$ ")[1:] if language == "console" else ():
            typed, *shown = step.splitlines()
            program, *arguments = shlex.split(typed)
            done = subprocess.run([programs[program], *arguments], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            for line in shown:
                assert line.removesuffix("...") in done.stdout + done.stderr, typed


def test_the_guide_names_every_field_of_the_api_and_the_manifest():
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", GUIDE.read_text()))))
    tables = (Manifest, HookEntry, Permissions)
    members = {name for each in (Context, Facts, Store) for name in vars(each) if name[0] != "_"}
    members |= {name for table in tables for name in table.model_fields}
    members |= {name for phase in PHASES.values() for name in phase.event.__dataclass_fields__}

    assert members - named == set()
    listed = GUIDE.read_text().partition("## The context")[2].partition("##")[0]
    first_column = " ".join(re.findall(r"(?m)^\| ([^|]+)", listed))
    assert set(re.findall(r"`(\w+)", first_column)) <= vars(Context).keys()


@pytest.mark.parametrize("source", ["missing", ".", "#", "file:///missing"])
def test_a_source_without_a_plugin_gets_a_message(source):
    assert command("plugin", "review", source, status=1).startswith("leverframe: ")
