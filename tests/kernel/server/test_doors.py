"""Both doors of a real kernel process."""

import json
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.core.errors import LeverframeError
from tests.support import payloads
from tests.support.plugins import trust, write_plugin
from tests.support.process import LEVERFRAME, leverframe, post, rows, send, wait_for

CALL = json.dumps(payloads.bash("ls")).encode()
GATE = {"name": "check", "phase": "tool.call.before", "effect": "gate"}


@pytest.fixture
def control(home):
    launch.start(home)
    return Control(home)


def test_the_hook_door_needs_its_token_refuses_browsers_and_operates_no_control(home, control):
    assert post(home, CALL) == (200, b"{}")
    assert post(home, CALL, Authorization="Bearer wrong")[0] == 401
    assert post(home, CALL, Origin="https://example.com")[0] == 403
    assert post(home, CALL, Host="example.com")[0] == 403
    assert post(home, b'{"mode": "off", "confirmed": true}', "../../commands/switch")[0] == 404

    assert len(rows("log")) == 1
    assert stat.S_IMODE(home.control_socket.stat().st_mode) == 0o600


def test_a_bad_request_is_refused_with_its_cause(home, control):
    def changed(**fields):
        return json.dumps(json.loads(CALL) | fields).encode()

    for body, cause in [
        (b"", "is empty"),
        (CALL[:-9], "cut short"),
        (CALL[:-9] + b"\xe6", "not UTF-8"),
        (b"[]", "not a JSON object"),
        (b"{}", "`hook_event_name` is missing"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":' * 200 + b"1" + b"}" * 200, "nested more than 100"),
        (b'{"a": NaN}', "not a JSON value"),
        (changed(tool_input=None), "`tool_input` is missing"),
        (changed(tool_input={"command": ["ls"]}), "no text in `command`"),
        (changed(cwd="here"), "not an absolute path"),
        (changed(session_id="\x1b[2J"), "printable characters"),
        (b" " * (65 << 20), "too large"),
    ]:
        status, text = post(home, body)
        reply = payloads.Reply(json.loads(text))
        assert (status, reply.decision) == (200, "deny")
        assert cause in reply.reason

    assert post(home, b"", "Stop")[0] == 400
    assert "cut short" in leverframe("hook", "claude", input="{", status=2).stderr
    assert send(home, payloads.bash("ls")) == {}


@pytest.mark.parametrize(("length", "cause"), [(len(CALL) + 5, "cut short"), (10**12, "too large")])
def test_a_request_that_never_ends_is_refused_with_its_cause(home, control, length, cause):
    _, text = post(home, CALL, **{"Content-Length": str(length)})

    assert cause in payloads.Reply(json.loads(text)).reason
    assert rows("log") == []


def test_a_harmless_five_megabyte_write_passes_through_either_door(home, control, project):
    arguments = {"file_path": str(project / "data.csv"), "content": "1,2,é\n" * 1_000_000}
    write = payloads.tool_event("PreToolUse", "Write", arguments, cwd=project)

    assert send(home, write) == {}
    assert leverframe("hook", "claude", input=json.dumps(write)).stdout == "{}"


def test_a_stalled_subscriber_delays_nobody_and_then_misses_nothing(home, control):
    with control.follow(0) as records:
        for number in range(400):
            send(home, payloads.bash(f"echo {number} {'x' * 3000}"))
        last = control.call("status")["last_record"]
        ids = [record["id"] for _, record in zip(range(last), records, strict=False)]

    assert ids == list(range(1, last + 1))


def test_a_call_is_held_only_while_a_writable_console_follows(home):
    trust(
        home, write_plugin(home.config.parent / "asker", [GATE], "check = lambda *_: ask('Sure?')")
    )
    launch.start(home)
    control, call = Control(home), payloads.bash("ls", permission_mode="auto")
    with control.follow(0):
        assert send(home, call).decision == "deny"

    with ThreadPoolExecutor() as pool:
        with control.follow(0, console=True):
            allowed = pool.submit(send, home, call)
            (request,) = wait_for(lambda: rows("approvals"))
            leverframe("approve", request["id"])
            assert allowed.result() == {}

            abandoned = pool.submit(send, home, call)
            wait_for(lambda: control.call("status")["approvals"])
        assert abandoned.result().decision == "deny"


def test_a_control_with_wrong_arguments_says_which(control):
    with pytest.raises(LeverframeError, match="mode: Input should be"):
        control.call("switch", mode="sideways")
    with pytest.raises(LeverframeError, match="no command `_done`"):
        control.call("_done")


def test_saved_settings_and_plugins_take_effect_without_a_restart(home, control, user_home):
    def reason():
        return send(home, payloads.bash("ls")).reason

    def alerts():
        return [alert["text"] for alert in control.call("status")["alerts"]]

    pid = control.call("ping")["pid"]
    folder = write_plugin(user_home / "guard", [GATE], "check = lambda *_: deny('first')")
    trust(home, folder)
    wait_for(lambda: reason().endswith("first"))
    write_plugin(folder, [GATE], "check = lambda *_: deny('the second')")
    wait_for(lambda: reason().endswith("second"))

    (draft := home.config.with_name("draft")).write_text("trusted_plugins = [")
    draft.replace(home.config)
    assert wait_for(alerts)[0].startswith(f"{home.config}:1:")
    assert reason().endswith("second")
    home.config.unlink()
    wait_for(lambda: not reason() and not alerts())
    assert control.call("ping")["pid"] == pid


def test_the_hook_command_refuses_when_it_fails_itself(user_home):
    with (user_home / "unreadable").open("w") as stdin:
        done = subprocess.run([LEVERFRAME, "hook", "claude"], stdin=stdin, capture_output=True)

    assert (done.returncode, b"hook client failed" in done.stderr) == (2, True)


def test_a_control_that_fails_inside_the_kernel_names_the_log(home):
    launch.start(home)
    with pytest.raises(LeverframeError, match=f"see {home.log}"):
        Control(home).call("detail", id=10**30)

    assert "OverflowError" in home.log.read_text()
