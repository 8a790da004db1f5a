"""The entry file, and the link that it loads, without a host."""

import json
import subprocess
from pathlib import Path

import pytest

import leverframe as package
from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.hosts.known import CONNECTORS
from tests.support.carried import answer, impostor
from tests.support.process import leverframe
from tests.support.tools import node

INSTALL = Path(package.__file__).parent
EVENT = {"session_id": "s", "cwd": "/", "text": "Grüße \ud83d"}


@pytest.fixture(params=["pi", "opencode"])
def host(request):
    return request.param


@pytest.fixture
def send(home, installer_env):
    """Send a prompt through link.mjs, and return the reply."""
    program = node(installer_env)

    def send(install=INSTALL, **options):
        place = {"state": str(home.state), "install": str(install)}
        code = f"""
            import {{ Link }} from {json.dumps((INSTALL / "hosts/carrier/link.mjs").as_uri())};
            const link = new Link({json.dumps(place)}, "pi");
            const reply = await link.send("input", {json.dumps(EVENT)}, {json.dumps(options)});
            console.log(JSON.stringify(reply));
        """
        argv = [program, "--input-type=module", "--eval", code]
        return json.loads(subprocess.check_output(argv, timeout=60))

    return send


def test_connect_and_disconnect_touch_only_the_entry(host, home):
    entry = CONNECTORS[host].entry_path()
    entry.parent.mkdir(parents=True)
    (theirs := entry.with_name("theirs.js")).write_text("export default () => {};\n")
    leverframe("connect", host)
    written = entry.read_bytes()
    assert "Already connected" in leverframe("connect", host).stdout
    assert bytes(INSTALL) not in written
    assert home.secret("token").encode() not in written

    launch.stop(home)
    # As an editor on another system saves it.
    entry.write_bytes(b"\xef\xbb\xbf" + written.replace(b"\n", b"\r\n"))
    assert "Removed" in leverframe("disconnect", host).stdout
    assert list(entry.parent.iterdir()) == [theirs]
    assert not launch.stop(home)


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("gone")])
def test_a_file_that_is_not_ours_stays(host, home, make):
    connector = CONNECTORS[host]
    (entry := connector.entry_path()).parent.mkdir(parents=True)
    make(entry)
    before = entry.lstat()

    with pytest.raises(Exception, match="is not Leverframe's"):
        list(connector.connect(home))
    assert "Was not connected" in connector.disconnect(home).text
    assert entry.lstat()[:3] == before[:3]


def test_run_refuses_to_start_opencode_without_plugins():
    assert "--pure" in leverframe("run", "opencode", "--", "--pure", status=1).stderr


def test_a_prompt_starts_the_kernel_and_then_needs_no_process(send, home):
    launch.write_launcher(home)
    assert "Its kernel is not answering" in send()["refusal"]
    assert send(starts=True) == {"verdict": "continue"}
    assert Control(home).call("status")["sessions"][0]["host"] == "pi"

    home.launcher.write_text("exit 1\n")
    assert send(starts=True) == {"verdict": "continue"}


def test_a_session_outlives_the_install_that_it_loaded(send, home):
    launch.start(home)

    assert send(home.state / "moved away", starts=True) == {"verdict": "continue"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (None, "did not answer in"),
        (b"", "stopped before it answered"),
        (answer(200, b'{"verdict":"continue"}', 99), "stopped before it answered"),
        (answer(200, b"{}"), "makes no sense"),
        (answer(200, b'{"verdict":"deny"}'), "makes no sense"),
        (answer(200, b'{"verdict":"ask"}'), "makes no sense"),
        (answer(200, b'{"verdict":"modify","args":"ls"}'), "makes no sense"),
        (answer(200, b"null"), "makes no sense"),
        (answer(200, b"<html>"), "makes no sense"),
        (answer(500, b"It broke."), "It broke."),
    ],
)
def test_a_slow_or_wrong_kernel_is_a_refusal(send, home, monkeypatch, reply, cause):
    home.prepare()
    monkeypatch.chdir(home.state)
    with impostor(reply):
        got = send(timeoutMs=100 if reply is None else 30_000)

    assert got["missed"]
    for words in (cause, "leverframe doctor", "leverframe disconnect pi"):
        assert words in got["refusal"]
