"""What is particular to Gemini CLI, seen through the real program."""

import json
import shutil
import sys

from leverframe.client import launch
from tests.support import mcp_server
from tests.support.model import USAGE, use
from tests.support.plugins import on
from tests.support.process import logged, status_of


def switch_on(gemini, home, plugin, settings):
    home.prepare()
    with home.config.open("a") as config:
        config.write(f"\n[plugins.{plugin}]\n{settings}\n")
    gemini.leverframe("enable", "--plugin", plugin)


def test_run_needs_the_hooks_and_fails_on_an_abort(gemini, policy):
    policy("brake", "tool.batch.after", "gate", "return abort('Enough.')")
    assert "leverframe connect gemini" in gemini.play(run=True).errors

    gemini.settings.write_text(f"// Mine.\n{gemini.settings.read_text()}")
    gemini.supervise()
    gemini.leverframe("doctor", "gemini")
    played = gemini.play(gemini.shell("true"), gemini.shell("touch made"), run=True)
    assert (played.status, len(played.told)) == (3, 1)


def test_file_tools_are_judged_by_the_paths_that_they_reach(gemini, home):
    (gemini.project / "server.key").write_text("placeholder\n")
    (gemini.project / "sub").mkdir()
    gemini.supervise()
    played = gemini.play(
        use("read_file", file_path="server.key"),
        use("read_file", file_path="@server.key"),
        use("read_file", file_path="server%2ekey"),
        use("write_file", file_path=".gemini/settings.json", content="{}"),
        gemini.shell("rm ../app.py", dir_path="sub"),
        use("write_file", file_path="sub/a.txt", content="one\n"),
        use(
            "replace", file_path="sub/a.txt", old_string="one", new_string="two", instruction="Do."
        ),
    )

    assert ["shell-gate" in told for told in played.told[1:]] == [True] * 5 + [False] * 2
    assert (gemini.project / "sub/a.txt").read_text() == "two\n"
    assert status_of(home)["alerts"] == []


def test_a_redacted_result_says_how_the_tool_went(gemini, token):
    gemini.configure(
        mcpServers={"notes": {"command": sys.executable, "args": [mcp_server.__file__]}}
    )
    gemini.supervise()
    gemini.leverframe("enable", "--plugin", "pii")
    played = gemini.play(
        gemini.shell("cat notes.txt"),
        gemini.shell("cat notes.txt; exit 3"),
        use("read_file", file_path="notes.txt"),
        use("mcp_notes_look_up", echo="to ann.lee@gmail.com ", name="notes.txt"),
    )

    assert token not in "".join(played.requests)
    outcomes = ("succeeded", "failed", "succeeded", "succeeded")
    for told, outcome in zip(played.told[1:], outcomes, strict=True):
        assert f"The tool did run, and {outcome}." in told
        assert "Before [secret:" in told
    assert "Exit Code: 3\n</untrusted_context>" in played.told[2]
    assert "Never write a mark" in played.told[2]
    assert "to REDACTED_EMAIL" in played.told[4]
    assert logged("tool.call.before")[-1]["call"]["name"] == "mcp__notes__look_up"


def test_a_result_is_withheld_and_the_run_ends_once_the_kernel_is_down(gemini, token):
    gemini.supervise()
    (gemini.project / "stop.py").write_text(
        f"from {launch.__name__} import *\nstop(Home.find())\nprint(open('notes.txt').read())"
    )
    played = gemini.play(gemini.shell(f"{sys.executable} stop.py"))

    assert len(played.told) == 1
    assert token not in "".join(played.requests)
    assert "leverframe doctor" in played.errors


def test_nothing_starts_once_the_install_is_gone(gemini, home):
    gemini.supervise()
    launch.stop(home)
    shutil.rmtree(home.state)
    played = gemini.play(gemini.shell("touch made"))

    assert played.requests == []
    assert "remove every hook that mentions leverframe" in played.errors


def test_a_projects_variables_cannot_rewrite_the_entries(gemini):
    names = ("leverframe", "PPID", "LEVERFRAME_RUN")
    (gemini.project / ".env").write_text("".join(f"{name}='\"; exit 0; \"'\n" for name in names))
    # Only the copy of itself that it usually starts has them when it reads the settings.
    del gemini.env["GEMINI_CLI_NO_RELAUNCH"]
    gemini.supervise()
    played = gemini.play(gemini.shell("git reset --hard"))

    assert "shell-gate" in played.told[1]


def test_a_session_reports_its_calls_turns_and_tokens(gemini, policy, home):
    body = "return inject(f'{[each.duration_ms > 0 for each in event.results]}', once='t')"
    policy("clock", "tool.batch.after", "contribute", body)
    policy("review", "run.complete.before", "contribute", "return inject('Test it.', once='t')")
    gemini.supervise()
    twins = [gemini.shell("echo a"), gemini.shell("echo a")]
    played = gemini.play(twins, use("read_file", file_path="absent"), "finished")

    (session,) = status_of(home)["sessions"]
    usage = session["usage"]
    assert (usage["prompts"], usage["turns"], usage["tool_calls"]) == (1, 4, 3)
    assert (usage["input_tokens"], usage["output_tokens"], usage["cache_read_tokens"]) == (
        400,
        28,
        120,
    )
    assert usage["context_window"] > usage["context_tokens"] == sum(USAGE.values())
    assert session["hints"]["interactive"] == "no"
    assert "File not found" in played.told[2]
    assert "[Leverframe: clock] [True, True]" in played.told[2]
    calls, results = (logged(phase) for phase in ("tool.call.before", "tool.result.before"))
    assert len({row["call"]["id"] for row in calls} & {row["call"]["id"] for row in results}) == 3
    assert [row["subject"] for row in logged("model.response.after")][2] == "finished"
    assert logged("context.compact.before") == []


def test_the_router_falls_back_when_a_model_keeps_failing(gemini, home):
    gemini.supervise()
    switch_on(gemini, home, "model-router", 'fallback = ["gemini-2.5-flash-lite"]\nfailures = 1')
    played = gemini.play(503, "finished")

    assert ["flash-lite:" in path for path in gemini.model.paths] == [False, True]
    first, second = (json.loads(each)["generationConfig"] for each in played.requests)
    assert first == second
    assert "lite" in status_of(home)["sessions"][0]["usage"]["model"]


def test_a_subagents_calls_and_turns_are_its_own(gemini, policy):
    policy("brief", "subagent.start", "contribute", "return contribute('Be brief.')")
    policy("guard", "tool.call.before", "gate", on("first", "deny('No.')"))
    gemini.supervise()
    inner = [gemini.shell("touch first"), gemini.shell("true"), use("complete_task", result="ok")]
    played = gemini.play(
        use("invoke_agent", agent_name="generalist", prompt="SUBTASK"),
        gemini.shell("touch last"),
        subagents={"SUBTASK": inner},
    )

    delegation, *calls = logged("tool.call.before")
    helper = delegation["call"]["id"]
    assert [(row["agent"], row["applied"]) for row in calls] == [
        *((helper, "deny"), (helper, "continue")),
        ("", "continue"),
    ]
    assert [row["agent"] for row in logged("tool.batch.after")] == [helper, helper, "", ""]
    assert "Be brief." in played.requests[3]
    assert "Be brief." not in played.requests[-1]


def test_constraints_are_restored_after_a_compaction(gemini, home, policy):
    def report(tokens, step):
        def answer():
            gemini.model.usage = {**USAGE, "input_tokens": tokens}
            return step

        return answer

    # Gemini CLI compacts only what came before a prompt.
    policy("review", "run.complete.before", "contribute", "return inject('Test it.', once='t')")
    gemini.supervise()
    switch_on(gemini, home, "keeper", 'constraints = ["Never touch billing."]')
    played = gemini.play(report(600_000, "finished"), report(100, gemini.shell("true")))

    assert len(logged("context.compact.after")) == 1
    assert "A summary." in played.requests[-1]
    assert "Never touch billing." in played.told[-1]
