"""The shell prefix, run as Claude Code runs it."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest

from leverframe.hosts.claude import connect, prefix, prefix_check, run
from leverframe.hosts.claude.blockers import user_settings
from tests.support.keys import github_token, private_key
from tests.support.process import leverframe, rows, wait_for

KEY = github_token()
VERSION = (2, 1, 358)


@pytest.fixture
def script(home):
    connect.connect(home, VERSION)
    return user_settings().with_name(prefix.FILE_NAME)


@pytest.fixture
def start(script, user_home):
    """Start a shell call. Its output goes to the file `out`."""

    def start(command, **variables):
        wrapped = f"true && eval {shlex.quote(command)} < /dev/null && pwd -P >| cwd"
        env = {**os.environ, "SHELL": "/bin/bash", "CLAUDE_CODE_SESSION_ID": "s1", **variables}
        (user_home / "out").write_text("")
        with (user_home / "out").open("a") as out:
            streams = {"stdout": out, "stderr": out, "start_new_session": True}
            return subprocess.Popen([script, wrapped], env=env, **streams)

    return start


@pytest.fixture
def shell(start, user_home):
    def shell(command, **variables):
        status = start(command, **variables).wait(60)
        return status, (user_home / "out").read_text(errors="surrogateescape")

    return shell


@pytest.fixture
def theirs(user_home):
    (path := user_home / "their prefix").write_text(
        '#!/bin/sh\necho "theirs $#"; for a; do :; done; sh -c "$a"\n'
    )
    path.chmod(0o755)
    return str(path)


def test_the_kernel_decides_what_a_failed_command_shows(shell, home):
    command = f"echo {KEY} >&2; printf 'a\\377\\0b'; exit 3"
    leverframe("start")
    status, output = shell(command)
    (row,) = rows("log")
    mark = output.partition("\n")[0]

    assert (status, output) == (3, f"{mark}\na\udcff\0b")
    assert (row["applied"], row["subject"]) == ("modify", command.replace(KEY, mark))

    assert shell("echo plain; exit 1") == (1, "plain\n")
    assert len(rows("log")) == 1

    leverframe("abort", "s1", "--yes")
    assert KEY not in shell(command)[1]

    leverframe("disable", "--plugin", "secrets", "--session", "s1", "--yes")
    assert KEY in shell(command)[1]
    assert KEY not in shell(command, CLAUDE_CODE_SESSION_ID="s2")[1]

    home.config.write_text(f'[plugins.secrets]\nallow = ["{mark}"]')
    wait_for(lambda: KEY in shell(command, CLAUDE_CODE_SESSION_ID="s2")[1])


def test_with_the_kernel_down_output_is_masked_all_the_same(shell):
    status, output = shell(f"echo one {KEY}; exit 1")
    assert (status, output[:25]) == (1, "one [secret:github-token:")


def test_a_running_command_is_shown_as_it_goes_and_a_kill_reveals_nothing(start, user_home):
    os.mkfifo("go")
    (user_home / "key").write_text(key := private_key())
    half = f"printf 'ready\\n{KEY[:20]}'; read < go; echo {KEY[20:]}; cat key; echo; echo done"
    process = start(f"{half}; printf {KEY}; read < go")
    out = user_home / "out"
    try:
        wait_for(lambda: out.read_text() == "ready\n")
        (user_home / "go").write_text("\n")
        wait_for(lambda: "done" in out.read_text())
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    assert out.read_text().count("[secret:") == 2
    assert KEY[4:20] not in out.read_text()
    assert key.split("\n")[3] not in out.read_text()


def test_a_command_behaves_as_it_would_without_the_prefix(shell, user_home):
    os.mkfifo("never")
    assert shell("echo $0 ${BASH_VERSION:+b}", SHELL="/bin/sh") == (0, "/bin/sh\n")
    assert shell("mine", **{"BASH_FUNC_mine%%": "() { echo mine; }"}) == (0, "mine\n")
    assert shell("echo oops > /dev/stderr; exit 2") == (2, "oops\n")
    assert shell("kill -9 $$") == (137, "")
    assert shell("seq 300000", TMPDIR=str(user_home))[1].count("\n") == 300_000
    assert list(user_home.glob("leverframe.*")) == []
    status, child = shell("cat never & echo $!")
    os.kill(int(child), signal.SIGKILL)
    assert status == 0


@pytest.mark.parametrize("gone", ["state", "install"])
def test_nothing_breaks_when_leverframe_is_gone(shell, script, home, gone):
    if gone == "state":
        shutil.rmtree(home.state)
    else:
        home.launcher.write_text(home.launcher.read_text().replace("/client", "/removed"))

    assert shell("echo out; exit 4") == (4, "out\n")
    server = subprocess.run([script, "tr a b"], input=b"a", capture_output=True)
    assert server.stdout == b"b"


@pytest.mark.parametrize("options", ["", " -x 'y z'"])
def test_a_prefix_in_the_settings_still_runs_and_comes_back_exactly(home, theirs, options, request):
    original = f'{{"env":{{ "{prefix.VARIABLE}" :{json.dumps(theirs + options)},"A":"1"}}}}'
    user_settings().parent.mkdir()
    user_settings().write_text(original)
    shell = request.getfixturevalue("shell")
    env = json.loads(user_settings().read_text())["env"]

    assert not connect.connect(home, VERSION)
    assert shell("echo mine", **env) == (0, f"theirs {3 if options else 1}\nmine\n")
    shutil.rmtree(home.state)
    connect.disconnect(home)
    assert user_settings().read_text() == original


def test_an_exported_prefix_still_runs_under_connect_and_run(
    shell, home, theirs, monkeypatch, tmp_path
):
    monkeypatch.setenv(prefix.VARIABLE, theirs)
    connect.connect(home, VERSION)
    assert shell("echo mine") == (0, "theirs 1\nmine\n")

    run.command_line(home, [], tmp_path)
    ours = json.loads((tmp_path / "settings.json").read_text())["env"][prefix.VARIABLE]
    assert subprocess.check_output([ours, "echo hook"]) == b"theirs 1\nhook\n"


def test_disconnect_leaves_an_open_session_a_script_that_only_passes_on(shell, script, home):
    (script.parent / "sessions").mkdir()
    (script.parent / "sessions/1.json").touch()
    connect.disconnect(home)

    assert shell(f"echo {KEY}; exit 1") == (1, f"{KEY}\n")


def test_doctor_proves_the_prefix_and_names_what_is_wrong(script, home, project, monkeypatch):
    def results():
        return [finding.result for finding in prefix_check.check(home, user_settings())]

    assert results() == ["ok"]
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"env": {prefix.VARIABLE: "x"}}))
    monkeypatch.chdir(project)
    script.unlink()
    assert results() == ["warn", "fail"]
    connect.connect(home, VERSION)
    assert results() == ["warn", "ok"]
