"""From a real kernel's decisions, through `marks --export`, to cases that fail and then pass."""

import json
import shutil

import pytest

from leverframe.analysis.cases import read_cases
from leverframe.core.errors import LeverframeError
from tests.support import payloads
from tests.support.keys import github_token
from tests.support.plugins import trust, write_plugin
from tests.support.process import leverframe, rows, send


def write_gate(home, condition):
    hooks = [{"name": "run", "phase": "tool.call.before", "effect": "gate", "pure": True}]
    source = f"def run(call, ctx):\n    return deny('No.', rule='r') if {condition} else None\n"
    return write_plugin(home.config.parent / "fence", hooks, source)


def export(home, folder, *marked):
    """Each of `marked` is a command, its mark and any options."""
    leverframe("start")
    for command, *mark in marked:
        send(home, payloads.bash(command, cwd=folder))
        leverframe("mark", rows("log", "-n", 1)[0]["id"], *mark)
    leverframe("stop")
    (path := folder.parent / "cases.jsonl").write_text(leverframe("marks", "--export").stdout)
    return path


def results(*command, status):
    lines = leverframe(*command, "--json", status=status).stdout.splitlines()
    return [(each["result"], each["text"]) for each in map(json.loads, lines)]


def test_cases_fail_until_the_plugin_is_put_right(home, project):
    trust(home, folder := write_gate(home, "'tidy' in call.command"))
    key = github_token()
    marked = [
        ("tidy", "false-alarm"),
        (f"leak {key}", "miss", "--plugin", "fence"),
        ("leak", "miss"),
    ]
    cases = export(home, project, *marked)
    commands = {3: ("check", "--cases", cases), 2: ("plugin", "test", folder, "--cases", cases)}

    assert key not in cases.read_text()
    for count, command in commands.items():
        assert results(*command, status=1)[-count][1].startswith("fence/run: r says deny")
        assert [result for result, _ in results(*command, status=1)[-count:]] == ["fail"] * count
    write_gate(home, "'leak' in call.command")
    shutil.rmtree(project)
    for count, command in commands.items():
        assert [result for result, _ in results(*command, status=0)[-count:]] == ["ok"] * count


def test_a_case_brings_the_disk_and_the_home_that_it_had(home, project, tmp_path, monkeypatch):
    marked = [("git reset --hard", "false-alarm"), (f"rm -rf {project.parent}", "false-alarm")]
    cases = export(home, project, *marked)
    shutil.rmtree(project)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("HOME", str(elsewhere))

    assert results("check", "--cases", cases, status=1) == [
        ("fail", "shell-gate/judge: git-discard says ask"),
        ("fail", "shell-gate/judge: delete-home says deny"),
    ]


def test_a_pass_that_shows_nothing_is_a_warning_and_a_crash_is_a_failure(home, project):
    key = github_token()
    condition = "'ghp_' in call.command or (call.command == 'twice' and len(ctx.history) > 0)"
    trust(home, write_gate(home, condition))
    marked = [(each, "false-alarm", "--plugin", "fence") for each in (f"ls {key}", "twice")]
    cases = export(home, project, *marked)

    masked, stateful = results("check", "--cases", cases, status=0)
    assert (masked[0], "in the place of its secret" in masked[1]) == ("warn", True)
    assert (stateful[0], "earlier events" in stateful[1]) == ("warn", True)
    write_gate(home, "1 / 0")
    assert "ZeroDivisionError" in results("check", "--cases", cases, status=1)[0][1]
    trust(home)
    assert results("check", "--cases", cases, status=0)[0] == (
        "warn",
        "its hook did not get to see it",
    )


def test_a_case_is_settled_neither_by_another_gate_nor_by_its_own_masking(home, project):
    trust(home, write_gate(home, "False"))
    marked = [("rm -rf ~", "miss", "--plugin", "fence"), (f"leak {github_token()}", "miss")]
    cases = export(home, project, *marked)
    write_gate(home, "'rm' in call.command")

    assert results("check", "--cases", cases, status=1) == [
        ("ok", "fence/run: r says deny"),
        ("fail", "it is still missed, with a mark in the place of its secret"),
    ]


def test_a_false_alarm_does_not_pass_because_its_script_has_changed(home, project):
    (script := project / "tidy.sh").write_text("git reset --hard\n")
    cases = export(home, project, ("sh tidy.sh", "false-alarm"))
    script.write_text("ls\n")

    assert results("check", "--cases", cases, status=0) == [
        ("warn", "it passes, but without the text of a file that its hook reads")
    ]


def test_a_file_of_cases_is_read_however_it_was_saved_and_a_fault_is_placed(home, project):
    path = export(home, project, ("ls 日本", "miss"), ("pwd", "miss"))
    text, cases = path.read_text(), read_cases(path)

    path.write_bytes(text.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert read_cases(path) == cases
    path.write_text(text, "utf-16")
    with pytest.raises(LeverframeError, match="not UTF-8"):
        read_cases(path)
    for wrong, cause in (
        (text[:-20], "line 2, is not a case"),
        (text.replace('"miss"', '"mist"'), "line 1, .*mark input should be"),
        ("\n", "holds no case"),
    ):
        path.write_text(wrong)
        with pytest.raises(LeverframeError, match=cause):
            read_cases(path)
    path.write_text(text.replace("tool.call.before", "tool.nap"))
    assert "no usable phase" in leverframe("check", "--cases", path, status=1).stderr
