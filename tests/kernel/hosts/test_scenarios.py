"""One policy on every host: each shows a behaviour, or declares it missing and stays safe."""

import contextlib
import threading

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from tests.reference import PROFILES
from tests.support.keys import github_token
from tests.support.plugins import on
from tests.support.process import rows


@pytest.fixture(params=PROFILES)
def host(request):
    """Every declared host has a fixture of its name."""
    rig = request.getfixturevalue(request.param.replace("-", "_"))
    rig.able_to = PROFILES[request.param].able_to
    return rig


def play(host, *steps):
    host.supervise()
    return host.play(*steps)


def made(host):
    return {path.name for path in host.project.glob("made-*")}


def calls():
    return [row for row in rows("log") if row["phase"].startswith("tool.call")]


@contextlib.contextmanager
def operator(home, answer):
    """A console that gives every request the same answer. Yields the requests."""
    control, seen = Control(home), []

    def attend(records):
        for _ in records:
            for request in control.call("status")["approvals"]:
                seen.append(request)
                control.call(answer, id=request["id"])

    with control.follow(0, console=True) as records:
        attendant = threading.Thread(target=attend, args=(records,))
        attendant.start()
        try:
            yield seen
        finally:
            records.close()
            attendant.join()


def test_pass(host, home):
    played = play(host, host.shell("touch made-it && echo $((6 * 7))nd"))

    assert made(host) == {"made-it"}
    assert "42nd" in played.told[1]
    (call,) = calls()
    assert (call["call"]["kind"], call["applied"]) == ("shell", "continue")
    assert Control(home).call("status")["alerts"] == []


def test_deny(host, policy):
    policy("guard", "tool.call.before", "gate", on("first", "deny('Not on Fridays.')"))
    played = play(host, host.shell("touch made-first"), host.shell("touch made-second"))

    assert made(host) == {"made-second"}
    assert "Not on Fridays" in played.told[1]


def test_the_default_gate_saves_uncommitted_work(host):
    played = play(host, host.shell("git reset --hard"))

    assert (host.project / "app.py").read_text() == "uncommitted\n"
    assert "shell-gate" in played.told[1]


@pytest.mark.parametrize("answer", ["approve", "deny"])
def test_ask(host, policy, home, answer):
    policy("guard", "tool.call.before", "gate", "return ask('Is this wise?')")
    host.supervise()
    with operator(home, answer) as requests:
        host.play(host.shell("touch made-it"))

    assert [request["subject"] for request in requests] == ["touch made-it"]
    assert made(host) == ({"made-it"} if answer == "approve" else set())


def test_ask_with_nobody_there(host, policy):
    policy("guard", "tool.call.before", "gate", "return ask('Is this wise?')")
    played = play(host, host.shell("touch made-it"))

    assert made(host) == set()
    assert "Is this wise?" in played.told[1]


def test_rewrite(host, policy, home):
    policy("rewriter", "tool.call.before", "transform", "return modify(command='touch made-new')")
    played = play(host, host.shell("touch made-old"))

    assert made(host) == ({"made-new"} if host.able_to("rewrite") else set())
    assert "Leverframe" in played.told[1]
    assert Control(home).call("status")["alerts"] == []


@pytest.mark.parametrize("ending", ["", "; false"], ids=["success", "failure"])
def test_redact(host, ending):
    (host.project / "notes.txt").write_text(f"Before {(token := github_token())} after\n")
    played = play(host, host.shell(f"cat notes.txt{ending}"))

    assert token not in "".join(played.requests)
    assert ("Before" in played.told[1]) == host.able_to("redact")


def test_forced_turn(host, policy):
    policy("review", "run.complete.before", "contribute", "return inject('Test it.', once='t')")
    played = play(host, "finished", host.shell("touch made-it"))

    if host.able_to("force a turn"):
        assert "[Leverframe: review] Test it." in played.told[1]
        assert (made(host), len(played.told)) == ({"made-it"}, 3)
    else:
        assert len(played.told) == 1
        assert "inject" not in [row["applied"] for row in rows("log")]


def test_abort(host, policy):
    policy("brake", "tool.call.before", "gate", on("first", "abort('Enough.')"))
    played = play(host, host.shell("touch made-first"), host.shell("touch made-later"))

    assert made(host) == set()
    assert (len(played.told) == 1) == host.able_to("abort")
    first = calls()[0]
    assert first["verdict"] == "abort"
    assert first["applied"] == ("abort" if host.able_to("abort") else "deny")


def test_request_patch(host, policy):
    body = "return modify(temperature=0.125)"
    policy("tuner", "model.request.before", "transform", body, grants=["model"])
    played = play(host, host.shell("touch made-it"))

    assert made(host) == {"made-it"}
    patched = ['"temperature": 0.125' in request for request in played.requests]
    assert set(patched) == {host.able_to("patch a request")}


def test_kernel_down(host, home):
    def stop_then_call():
        launch.stop(home)
        return host.shell("touch made-it")

    played = play(host, host.shell("true"), stop_then_call)

    assert made(host) == set()
    said = "".join([*played.told, played.output, played.errors])
    assert "leverframe doctor" in said.replace("leverframe-doctor", "leverframe doctor")
