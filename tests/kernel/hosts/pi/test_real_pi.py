"""What is particular to Pi, with the real program."""

import sys

from tests.support import mcp_server
from tests.support.carried import alerts, console, notes_with_a_token, phases
from tests.support.model import use
from tests.support.process import rows, wait_for


def test_file_tools_are_judged_by_the_files_that_they_touch(pi, home, user_home):
    (key := user_home / ".ssh/id_ed25519").parent.mkdir()
    key.write_text("a private key\n")
    entry = "~/.pi/agent/extensions/leverframe.js"
    pi.supervise()
    played = pi.play(
        [use("read", path=path) for path in ("~/.ssh/id_ed25519", f"@{key}", key.as_uri())],
        [use("write", path=entry, content=""), use("read", path="../.ssh/id_ed25519")],
        use("edit", path="app.py", edits=[{"oldText": "uncommitted", "newText": "edited"}]),
    )

    assert [told.count("shell-gate") for told in played.told] == [0, 3, 2, 0]
    assert (pi.project / "app.py").read_text() == "edited\n"
    assert alerts(home) == []


def test_an_offered_mcp_server_is_connected_and_supervised(pi, policy):
    token = notes_with_a_token(pi.project)
    offer = f"kind='mcp_server', name='notes', args=[{mcp_server.__file__!r}], exposure='direct'"
    body = f"return contribute({sys.executable!r}, {offer})"
    policy("offerer", "resources.discover", "contribute", body, grants=["mcp_server"])
    pi.supervise()
    played = pi.play(use("mcp__notes__look_up", name="notes.txt"))

    assert "Before [secret:" in played.told[1]
    assert token not in "".join(played.requests)
    assert {row["call"]["kind"] for row in rows("log") if row["call"]} == {"mcp"}


def test_a_scripts_calls_are_gated_and_redacted(pi):
    token = notes_with_a_token(pi.project)
    script = """
        const { output } = await tools.bash({ command: "cat notes.txt" });
        text(output.split("").join("|"));
        await tools.bash({ command: "git reset --hard" });
    """
    pi.supervise()
    played = pi.play(use("codemode", code=script), flags=["--tools", "bash,codemode"])

    assert "|".join("Before [secret:") in played.told[1]
    assert "|".join(token) not in played.told[1]
    assert (pi.project / "app.py").read_text() == "uncommitted\n"


def test_the_users_own_command_is_redacted_for_requests_and_summaries(pi):
    token = notes_with_a_token(pi.project)
    pi.supervise()
    with pi.over_rpc("One.", "Two.") as send:
        send(type="bash", command="cat notes.txt", until="response")
        send(type="prompt", message="Look.", until="agent_settled")
        send(type="prompt", message="Again.", until="agent_settled")
        send(type="compact", until="compaction_end")

    assert ["Before [secret:" in request for request in pi.model.requests[:3]] == [True] * 3
    assert token not in "".join(pi.model.requests)
    assert phases().count("tool.result.before") == 1


def test_an_interruption_withdraws_a_held_call(pi, policy, home):
    policy("guard", "tool.call.before", "gate", "return ask('Is this wise?')")
    pi.supervise()
    with console(home) as requests, pi.over_rpc(pi.shell("touch made-it")) as send:
        send(type="prompt", message="go")
        wait_for(requests, 100)
        send(type="abort", until="agent_settled")
        wait_for(lambda: not requests())

    assert not (pi.project / "made-it").exists()
    assert phases()[-1] == "run.end"


def test_a_hook_can_cancel_a_compaction(pi, policy):
    policy("hoarder", "context.compact.before", "gate", "return skip('Keep it all.')")
    pi.supervise()
    pi.model.usage = {"input_tokens": 99_000, "output_tokens": 1}
    played = pi.play(pi.shell("true"))

    assert len(played.requests) == len(played.told) == 2
    assert "context.compact.after" not in phases()
    assert "Keep it all." in played.errors


def test_an_extensions_prompt_releases_no_abort(pi, policy):
    policy("brake", "tool.call.before", "gate", "return abort('Enough.')")
    pi.supervise()
    (pi.folder / "extensions/nag.js").write_text("""
        export default (pi) =>
          pi.registerCommand("nag", { handler: () => pi.sendUserMessage("On!") });
    """)
    with pi.over_rpc(pi.shell("true")) as send:
        send(type="prompt", message="go", until="agent_settled")
        send(type="prompt", message="/nag")
        wait_for(lambda: phases().count("prompt.submit") == 2)
        send(type="prompt", message="Typed.", until="agent_settled")

    prompts = [row for row in rows("log") if row["phase"] == "prompt.submit"]
    assert [row["applied"] for row in prompts] == ["continue", "abort", "continue"]
    assert "On!" not in "".join(pi.model.requests)
