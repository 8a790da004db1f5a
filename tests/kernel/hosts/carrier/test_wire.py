"""The two adapters, in a kernel in this process."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leverframe import ask
from leverframe.core.errors import BadRequestError
from leverframe.core.ruling import Ruling
from leverframe.core.values import freeze
from leverframe.engine import intake
from leverframe.hosts.known import ADAPTERS
from tests.support.bench import hook
from tests.support.keys import github_token

FIELDS = """
    agent answeredBy command content context details error exit finish isError metadata mode model
    messages output outcome parts reason result results servers text tokens tool_input usage path
    tool_name filePath patchText workdir cache input name api id
"""
KEYS = st.sampled_from(FIELDS.split())
WORDS = st.sampled_from(["bash", "read", "apply_patch", "error", "tui", "file://[", "~/..", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


async def send(bench, host, name, **fields):
    payload = {"hook_event_name": name, "session_id": "s", "cwd": str(bench.cwd), **fields}
    return json.loads(await intake.answer(bench.kernel, host, json.dumps(payload).encode(), {}))


@pytest.mark.parametrize("host", ["pi", "opencode"])
@settings(max_examples=150, deadline=None, database=None)
@given(data=st.data(), fields=st.dictionaries(KEYS, VALUES, max_size=8))
def test_an_odd_event_is_read_or_refused_with_a_cause(host, data, fields):
    adapter = ADAPTERS[host]
    name = data.draw(st.sampled_from(list(adapter.profile.events)))
    payload = freeze({**fields, "hook_event_name": name, "session_id": "s", "cwd": "/"})
    try:
        arrival = adapter.decode(payload, {})
    except BadRequestError:
        return
    assert json.loads(adapter.encode(arrival, Ruling()))["verdict"] == "continue"


@pytest.mark.parametrize(
    ("host", "name", "tool"),
    [
        ("pi", "tool_call", "bash"),
        ("pi", "tool_call", "write"),
        ("opencode", "tool.execute.before", "bash"),
        ("opencode", "tool.execute.before", "read"),
    ],
)
async def test_a_call_whose_target_is_unreadable_is_refused(bench, host, name, tool):
    with pytest.raises(BadRequestError, match="has no text in"):
        await send(bench, host, name, tool_name=tool, tool_input={"command": ["ls"]})


async def test_the_end_of_a_secret_that_the_host_cut_is_hidden(bench):
    token = github_token()
    (saved := bench.cwd / "pi-bash-1.log").write_text(f"key={token} and more")
    result = {"content": [{"type": "text", "text": f"{token[6:]} and more"}]}
    result["details"] = {"fullOutputPath": str(saved)}
    call = {"tool_name": "bash", "tool_input": {"command": "cat long.txt"}}
    reply = await send(bench, "pi", "tool_result", result=result, **call)

    (block,) = reply["result"]["content"]
    assert f"key={block['text']}" == saved.read_text()
    assert block["text"].startswith("[secret:github-token:")


async def test_output_cannot_name_a_file_to_be_rewritten(bench):
    (mine := bench.cwd / ".env").write_text(text := f"TOKEN={github_token()}\n")
    said = f"[Showing lines 1-2 of 9. Full output: {mine}]\n\nCommand aborted"
    call = {"tool_name": "bash", "tool_input": {"command": "cat story.txt"}}
    await send(bench, "pi", "tool_result", result={"content": said}, **call)
    result = {"content": [], "metadata": {"outputPath": str(mine)}}
    call = {"tool_name": "notes_get", "tool_input": {}, "servers": ["notes"]}
    await send(bench, "opencode", "tool.execute.after", result=result, **call)

    assert mine.read_text() == text


@pytest.mark.parametrize(("mode", "verdict"), [("tui", "ask"), ("rpc", "deny"), ("print", "deny")])
async def test_only_pis_own_screen_takes_an_unanswered_ask(bench, mode, verdict):
    await bench.plugin("guard", hook(lambda call, ctx: ask("Sure?")))
    call = {"tool_name": "bash", "tool_input": {"command": "echo \x1b[2Jhidden"}}
    reply = await send(bench, "pi", "tool_call", mode=mode, **call)

    assert reply["verdict"] == verdict
    assert ("echo \\x1b[2Jhidden" in reply.get("question", "")) == (verdict == "ask")
