"""What Pi and OpenCode must both do beyond the scenarios, with the real programs."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leverframe.client import launch
from tests.support.carried import alerts, answer, impostor, notes_with_a_token, phases, session
from tests.support.keys import github_token, private_key
from tests.support.plugins import on, trust, write_plugin
from tests.support.process import rows, wait_for


@pytest.fixture
def tmp_path(tmp_path):
    """HOME is here, so every path needs quoting in a shell, in JavaScript and in a URL."""
    return tmp_path / "Zoë's #1 (100%)"


@pytest.fixture(params=["pi", "opencode"])
def host(request):
    return request.getfixturevalue(request.param)


def test_hooks_see_a_whole_session(host, home, user_home):
    seen = user_home / "seen.jsonl"
    source = f"""
        import dataclasses, json

        def note(event, ctx):
            line = dict(dataclasses.asdict(event), phase=ctx.phase, interactive=ctx.interactive)
            with open({str(seen)!r}, "a") as file:
                print(json.dumps(line), file=file)
            return contribute(f"From {{ctx.phase}}.")
    """
    told_of = ["session.start", "prompt.submit", "model.request.before", "model.response.after"]
    told_of += ["tool.execute.after", "tool.failure", "tool.batch.after"]
    hooks = [{"name": "note", "phase": told_of, "effect": "contribute"}]
    trust(home, write_plugin(user_home / "watcher", hooks, source))
    host.supervise()
    launch.stop(home)
    played = host.play(
        [host.shell("sleep 0.2; echo slow"), host.shell("echo quick; false")], "Bye."
    )

    events = [json.loads(line) for line in seen.read_text().splitlines()]
    first = {event["phase"]: event for event in reversed(events)}
    assert set(first) == set(told_of)
    assert (first["session.start"]["source"], first["prompt.submit"]["typed"]) == ("startup", True)
    assert not first["prompt.submit"]["interactive"]
    assert first["model.request.before"]["model"] == "m"
    assert "go" in json.dumps(first["model.request.before"]["messages"])
    assert 200 <= first["tool.execute.after"]["duration_ms"] < 60_000
    batch = [(each["text"].split()[0], each["ok"]) for each in first["tool.batch.after"]["results"]]
    assert batch == [("slow", True), ("quick", False)]
    assert set(re.findall(r"From ([\w.]+)\.", played.requests[0])) == set(told_of[:3])
    assert set(re.findall(r"From ([\w.]+)\.", played.requests[1])) == set(told_of)
    assert played.requests[1].count("From session.start.") == 1
    assert phases()[-3:] == ["run.complete.before", "run.end", "session.end"]
    usage = session(home)["usage"]
    assert (usage["input_tokens"], usage["cache_read_tokens"], usage["output_tokens"]) == (
        200,
        60,
        14,
    )
    assert (usage["context_tokens"], usage["context_window"], usage["turns"]) == (130, 100_000, 2)
    assert session(home)["hints"]["pid"].isdecimal()
    assert alerts(home) == []


def test_no_secret_survives_truncation_or_a_timeout(host, user_home):
    hidden, stuck, key = github_token(), github_token(), private_key()
    # Both hosts keep the last 2,000 lines, which here begin inside the key.
    filler = "".join(f"{number}\n" for number in range(1990))
    (host.project / "long.txt").write_text(f"{hidden}\n{key}\n{filler}")
    (host.project / "stuck.txt").write_text(f"{stuck}\n{filler * 2}{stuck}\n")
    timeout = {"pi": 1, "opencode": 1000}[host.name]
    host.supervise()
    played = host.play(
        [host.shell("cat long.txt"), host.shell("cat stuck.txt; sleep 60", timeout=timeout)]
    )

    saved = [*user_home.glob("tmp/**/pi-bash-*"), *user_home.glob(".local/**/tool-output/*")]
    assert len(saved) == 2
    assert "1989" in played.told[1]
    for text in (played.told[1], *(path.read_text() for path in saved)):
        assert "[secret:" in text
        assert not [each for each in (hidden, stuck, *key.splitlines()[1:-1]) if each in text]


def test_a_result_that_could_not_be_checked_is_withheld(host, home):
    token, project = notes_with_a_token(host.project), host.project
    host.supervise()
    waiting = "touch running; while [ ! -e stopped ]; do sleep 0.02; done; cat notes.txt"
    host.model.script([host.shell(waiting)])
    with host.started(*host.prompted(), stdin=subprocess.DEVNULL) as process:
        wait_for((project / "running").exists, 100)
        launch.stop(home)
        (project / "stopped").touch()
        process.wait()
    played = host.play(flags=["--continue"])

    assert token not in "".join(played.requests)
    assert "The tool ran, but its result is withheld" in played.requests[0]
    assert f"leverframe disconnect {host.name}" in played.requests[0]


def test_nothing_runs_on_an_answer_that_makes_no_sense(host, home, monkeypatch):
    host.supervise()
    monkeypatch.chdir(home.state)
    with contextlib.ExitStack() as stack:

        def replace_the_kernel_then_call():
            launch.stop(home)
            stack.enter_context(impostor(answer(200, b'{"decision":"allow"}')))
            return host.shell("touch made-it")

        played = host.play(replace_the_kernel_then_call)

    assert not (host.project / "made-it").exists()
    assert len(played.told) == 1
    assert "makes no sense" in played.errors


def test_a_refused_prompt_reaches_no_model(host, policy):
    policy("door", "prompt.submit", "gate", "return deny('Not today.')")
    host.supervise()
    played = host.play()

    assert (played.requests, played.status) == ([], 1)
    assert "Not today." in played.errors


def test_nothing_runs_once_the_install_is_gone(host, home):
    host.supervise()
    launch.stop(home)
    shutil.rmtree(home.state)
    played = host.play(host.shell("touch made-it"))

    assert (played.requests, played.status) == ([], 1)
    assert f"leverframe disconnect {host.name}" in played.errors
    assert "leverframe.js" in played.errors


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=Path(__file__).parents[4], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def test_a_wheel_works_wherever_it_is_moved(host, home, user_home, wheel):
    shutil.unpack_archive(wheel, first := user_home / "first", "zip")
    host.env["PYTHONPATH"] = str(first)
    host.supervise()
    host.env["PYTHONPATH"] = str(moved := first.rename(user_home / "sëcond"))
    host.leverframe("start")
    played = host.play(host.shell("git reset --hard"))

    assert home.install.read_text() == str(moved / "leverframe")
    assert "shell-gate" in played.told[1]


@pytest.mark.parametrize("connected", [False, True], ids=["alone", "beside connect"])
def test_run_judges_each_call_once_and_fails_on_an_abort(host, policy, connected):
    policy("brake", "tool.call.before", "gate", on("last", "abort('Enough.')"))
    if connected:
        host.supervise()
    played = host.play(host.shell("touch made-first"), host.shell("touch made-last"), run=True)

    judged = [row["subject"] for row in rows("log") if row["phase"] == "tool.call.before"]
    assert judged == ["touch made-first", "touch made-last"]
    assert [path.name for path in host.project.glob("made-*")] == ["made-first"]
    assert played.status != 0
    assert "Enough." in played.errors
    assert bool(list(host.folder.rglob("leverframe*"))) == connected


def test_doctor_proves_that_the_host_loads_the_entry(host):
    host.supervise()
    findings = map(json.loads, host.leverframe("doctor", "--json").stdout.splitlines())
    links = {each["subject"]: each["result"] for each in findings if "link" in each["subject"]}
    assert links == {"Start link": "ok", "Event link": "ok"}
    assert host.model.requests == []

    (entry,) = host.folder.rglob("leverframe.js")
    entry.write_text(entry.read_text() + "}")
    assert "did not load" in host.leverframe("doctor", status=1).stdout
    assert "was edited" in host.leverframe("run", host.name, status=1).stderr


def test_the_router_falls_back_to_another_model(host, home):
    trust(home, extra='[plugins.model-router]\nfallback = ["spare"]\nfailures = 1')
    host.supervise()
    host.leverframe("enable", "--plugin", "model-router", "--yes")
    played = host.play(503, host.shell("touch made-it"))

    assert [json.loads(each)["model"] for each in played.requests] == ["m", "spare", "spare"]
    assert [tally["model"] for tally in session(home)["usage"]["tallies"]] == ["spare"]


def test_options_cannot_replace_what_needs_a_grant(host, policy):
    options = {"seed": 7, "max_completion_tokens": 9000, "tools": []}
    patch = f"return modify(max_tokens=77, options={options}, metadata=dict(team='a'))"
    policy("tuner", "model.request.before", "transform", patch, grants=["model"])
    host.supervise()
    (request,) = map(json.loads, host.play().requests)

    assert (request["seed"], request["metadata"]) == (7, {"team": "a"})
    assert [value for key, value in request.items() if key.startswith("max_")] == [77]
    assert request["tools"]


def test_keeper_carries_a_constraint_through_compaction(host, home):
    (skill := host.project / "skills/deploy/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Ships the service.\n---\nSteps.\n")
    (host.project / "RULES.txt").write_text("Tabs, always.\n")
    settings = 'constraints = ["Never push."]\nskills = ["skills"]\ncontext_files = ["RULES.txt"]'
    trust(home, extra=f"[plugins.keeper]\n{settings}")
    host.supervise()
    host.leverframe("enable", "--plugin", "keeper", "--yes")

    def using(tokens, step):
        def take():
            host.model.usage = {"input_tokens": tokens, "output_tokens": 1}
            return step

        return take

    played = host.play(using(99_000, host.shell("true")), using(10, "Done."))

    first, *summaries, after = played.requests
    assert [first.count(each) for each in ("Ships the service.", "Tabs, always.")] == [1, 1]
    assert "Keep this in the summary: Never push." in summaries[0]
    assert "The summary left out these constraints" in after
    assert len(played.told) == 2


def test_a_failed_request_fails_the_run(host):
    host.supervise()
    host.play(400)

    assert phases()[-3:] == ["model.response.after", "run.failure", "session.end"]
