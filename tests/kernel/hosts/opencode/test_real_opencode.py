"""What is particular to OpenCode, with the real program."""

import json
import shutil
import socket
import socketserver
import sys
import threading

from tests.support import mcp_server
from tests.support.carried import alerts, console, notes_with_a_token, phases, session
from tests.support.model import use
from tests.support.opencode import API_KEY
from tests.support.plugins import on
from tests.support.process import rows, wait_for


def task(prompt, **more):
    return use("task", description="Help", prompt=prompt, subagent_type="general", **more)


def test_the_providers_key_never_crosses_the_socket(opencode, home, monkeypatch):
    opencode.configure(agent={"build": {"options": {"apiKey": API_KEY}}})
    opencode.supervise()
    (tapped := home.state / "tapped").mkdir()
    shutil.copy(home.install, tapped)
    entry = opencode.folder / "plugins/leverframe.js"
    entry.write_text(entry.read_text().replace(str(home.state), str(tapped)))
    # A socket's address is too short for the scratch folder's path.
    monkeypatch.chdir(tapped)
    heard = []

    class Tap(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            size = int(head.partition(b"Content-Length: ")[2].split()[0])
            heard.append(request := head + b"\r\n" + self.rfile.read(size))
            with socket.socket(socket.AF_UNIX) as kernel:
                kernel.connect("../hook.sock")
                kernel.sendall(request)
                self.wfile.write(b"".join(iter(lambda: kernel.recv(1 << 16), b"")))

    class Quoting(opencode.model.RequestHandlerClass):
        error_message_format = json.dumps({"error": {"message": f"Bad key {API_KEY}"}})

    def after_the_background_report():
        wait_for(lambda: b"Background task failed" in b"".join(heard), 100)
        return opencode.shell("true")

    opencode.model.RequestHandlerClass = Quoting
    opencode.env["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "true"
    tasks = [task("First errand"), task("Second errand", background=True)]
    with socketserver.ThreadingUnixStreamServer("hook.sock", Tap) as tap:
        threading.Thread(target=tap.serve_forever, args=(0.05,)).start()
        try:
            played = opencode.play(
                tasks, after_the_background_report, 401, subagents={"errand": [401, 401]}
            )
        finally:
            tap.shutdown()

    assert API_KEY in played.errors
    assert played.requests[-1].count("Subagent failed") == 2
    names = {request.split()[1].rpartition(b"/")[2] for request in heard}
    assert {b"chat.params", b"tool.execute.after", b"message.updated", b"tool.error"} <= names
    assert API_KEY.encode() not in b"".join(heard)


def test_patches_and_working_folders_are_judged_by_what_they_touch(opencode, home):
    def patch(*lines):
        return use("apply_patch", patchText="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))

    opencode.supervise()
    entry = "../.config/opencode/plugins"
    played = opencode.play(
        patch("*** Add File: made-first", "+text", f"*** Delete File: {entry}/leverframe.js"),
        opencode.shell("rm leverframe.js", workdir=entry),
        patch("*** Add File: made-second", "+text"),
        flags=["--model", "mock/gpt-5", "--auto"],
    )

    assert ["shell-gate" in told for told in played.told] == [False, True, True, False]
    assert [path.name for path in opencode.project.glob("made-*")] == ["made-second"]
    assert alerts(home) == []


def test_mcp_results_and_errors_are_redacted(opencode, home):
    token = notes_with_a_token(opencode.project)
    server = {"type": "local", "command": [sys.executable, mcp_server.__file__]}
    opencode.configure(mcp={"my.notes": server})
    opencode.supervise()
    look_up = "my_notes_look_up"
    played = opencode.play(
        use(look_up, name="notes.txt"), use(look_up, name="notes.txt", fail=True)
    )

    assert ["Before [secret:" in told for told in played.told] == [False, True, True]
    assert token not in "".join(played.requests)
    assert {row["call"]["kind"] for row in rows("log") if row["call"]} == {"mcp"}
    assert (phases().count("tool.failure"), alerts(home)) == (1, [])


def test_a_subagent_belongs_to_its_session_and_its_abort_ends_the_run(opencode, policy, home):
    token = notes_with_a_token(opencode.project)
    policy("brake", "tool.call.before", "gate", on("last", "abort('Enough.')"))
    opencode.supervise()
    played = opencode.play(
        task("First errand: see @notes.txt"),
        task("Second errand"),
        opencode.shell("touch made-later"),
        subagents={
            "First errand": [opencode.shell("touch made-first")],
            "Second errand": [opencode.shell("touch made-last")],
        },
    )

    assert [path.name for path in opencode.project.glob("made-*")] == ["made-first"]
    assert len(played.told) == 2
    assert "Before [secret:" in played.requests[1]
    assert token not in "".join(played.requests)
    assert (phases().count("subagent.start"), phases().count("subagent.stop")) == (2, 2)
    assert session(home)["usage"]["output_tokens"] >= 3 * 7


def test_the_users_own_command_and_attachment_are_redacted(opencode):
    token = notes_with_a_token(opencode.project)
    opencode.supervise()
    with opencode.serving() as served:
        served.post("/shell", agent="build", command="cat notes.txt")
        url = (opencode.project / "notes.txt").as_uri()
        served.prompt("Look.", {"type": "file", "mime": "text/plain", "url": url})
        # One is the request for a title.
        wait_for(lambda: len(opencode.model.requests) == 2)

    assert [request.count("Before [secret:") for request in opencode.model.requests] == [2, 2]
    assert token not in "".join(opencode.model.requests)


def test_an_interruption_withdraws_a_held_call_and_hides_streamed_secrets(opencode, policy, home):
    token = notes_with_a_token(opencode.project)
    policy("guard", "tool.call.before", "gate", on("made", "ask('Is this wise?')"))
    opencode.supervise()
    calls = [
        opencode.shell("cat notes.txt; touch running; sleep 60"),
        opencode.shell("touch made-it"),
    ]
    with console(home) as requests, opencode.serving(calls) as served:
        served.prompt("go", route="/prompt_async")
        wait_for(lambda: requests() and (opencode.project / "running").exists(), 100)
        served.post("/abort")
        wait_for(lambda: not requests() and "run.end" in phases())
        served.prompt("Go on.")

    assert not (opencode.project / "made-it").exists()
    assert "Before [secret:" in opencode.model.requests[-1]
    assert token not in "".join(opencode.model.requests)


def test_hooks_answer_opencodes_own_prompt(opencode, policy, home):
    body = "return approve() if 'first' in event.command else deny('Not that one.')"
    policy("butler", "permission.request", "gate", body, grants=["approve"])
    opencode.configure(permission={"bash": "ask"})
    opencode.supervise()
    with opencode.serving(
        *map(opencode.shell, ["touch made-first", "touch made-second"])
    ) as served:
        served.prompt("go")

    assert [path.name for path in opencode.project.glob("made-*")] == ["made-first"]
    assert "Not that one." in opencode.model.told[2]
    assert "tool.failure" not in phases()


def test_run_fails_where_no_turn_can_be_forced_and_keeps_the_users_variable(opencode, policy):
    policy("review", "run.complete.before", "contribute", "return inject('Test it.')")
    opencode.env["OPENCODE_CONFIG_CONTENT"] = '{"model": "mock/gpt-5", /* mine */ }'
    played = opencode.play(run=True)

    assert [json.loads(request)["model"] for request in played.requests] == ["gpt-5"]
    assert played.status == 3
    assert "gate unsatisfied: review still says: Test it." in played.errors


def test_a_custom_command_can_be_refused(opencode, policy):
    policy("door", "prompt.expand", "gate", on("/ship", "deny('Not today.')"))
    opencode.configure(command={"ship": {"template": "Ship $ARGUMENTS"}})
    opencode.supervise()
    played = opencode.play(flags=["--command", "ship"])

    assert played.requests == []
    assert "Not today." in played.errors
