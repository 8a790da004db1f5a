import json

import pytest

from leverframe import Start, Tally
from leverframe.core.values import freeze
from leverframe.hosts.claude.decode import decode
from leverframe.hosts.claude.transcript import read_usage
from tests.support import payloads


async def test_every_captured_event_passes_and_is_recorded(bench):
    captured = payloads.captured()
    replies = [await bench.send(payload) for payload in captured]

    stopped = [reply for reply in replies if reply not in ({}, "")]
    assert stopped == []
    assert len(bench.records("decision")) == len(captured)


async def test_unknown_events_and_fields_are_accepted_and_recorded(bench):
    assert await bench.event("BrandNew", colour="red") == {}
    assert (bench.last["phase"], bench.last["subject"]) == ("host.other", "BrandNew")
    assert bench.kernel.journal.detail(bench.last["id"])["event"]["extra"]["colour"] == "red"

    assert await bench.bash(novelty=[1]) == {}
    assert bench.kernel.journal.detail(bench.last["id"])["event"]["extra"]["novelty"] == [1]


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "subject"),
    [
        ("Bash", {"command": "ls"}, "shell", "ls"),
        ("Read", {"file_path": "../b/./c"}, "read", "/b/c"),
        ("NotebookEdit", {"notebook_path": "/n.ipynb"}, "edit", "/n.ipynb"),
        ("Grep", {"pattern": "x"}, "search", "/a"),
        ("WebFetch", {"url": "https://example.com"}, "fetch", "https://example.com"),
        ("mcp__db__query", {"command": "x"}, "mcp", "mcp__db__query"),
        ("Novel", {}, "other", "Novel"),
    ],
)
def test_tools_take_the_neutral_form(tool, arguments, kind, subject):
    call = decode(freeze(payloads.tool_event("PreToolUse", tool, arguments, cwd="/a")), {}).event

    assert (call.kind, call.subject, call.name, call.args) == (kind, subject, tool, arguments)


async def test_the_subagent_stop_that_ends_a_compaction_is_not_a_subagents(bench):
    await bench.event("SubagentStop", agent_id="a", agent_type="")

    assert bench.last["phase"] == "host.other"


def test_usage_counts_each_message_once_and_waits_for_a_line_to_end(tmp_path):
    def row(id, output):
        usage = {"input_tokens": 10, "output_tokens": output}
        return json.dumps({"type": "assistant", "message": {"id": id, "usage": usage}}) + "\n"

    path, text = tmp_path / "t.jsonl", row("a", 1) + row("a", 5) + '{"usage" oops\n' + row("b", 2)
    path.write_text(text[:-9])
    first = read_usage(path, None, Start())
    path.write_text(text + row("b", 3))
    second = read_usage(path, json.loads(json.dumps(first.cursor)), Start())

    assert first[:2] == ((Tally("", input_tokens=10, output_tokens=5),), 15)
    assert second[:2] == ((Tally("", input_tokens=10, output_tokens=3),), 13)


@pytest.mark.parametrize("path", ["~root/a", "~no\0one/a", "~\ud83d"])
async def test_only_a_bare_tilde_is_the_home_folder(bench, path):
    await bench.send(payloads.tool_event("PreToolUse", "Read", {"file_path": path}))
    assert bench.last["subject"] == f"{bench.cwd}/{path}"
