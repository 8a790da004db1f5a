"""A damaged file is read, or refused with its name and the cause."""

import contextlib
import json
import math
import re
import tomllib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leverframe.analysis.importing import Summary, import_claude
from leverframe.client import launch
from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.engine.roster import bundled_folder
from leverframe.hosts.claude import connect, sessions
from leverframe.plugins.manifest import Manifest
from leverframe.plugins.risk import assess
from tests.faults.mutations import ODD, mutated, spliced
from tests.faults.rig import DANGEROUS, guards
from tests.support.process import leverframe

MANIFESTS = [path.read_text() for path in sorted(bundled_folder().glob("*/plugin.toml"))]
_DOCS = Path(__file__).parents[2] / "docs"
SETTINGS = [
    example
    for page in ("settings.md", "rules.md")
    for example in re.findall(r"```toml\n(.*?)```", (_DOCS / page).read_text(), re.DOTALL)
]
POLICY = """
allowed_signers = "signers"
banned_plugins = ["memory"]
banned_phases = ["model.request.before"]
max_risk = "high"
locks = [{ plugin = "shell-gate", phase = "tool.call.before", hook = "judge", mode = "on" }]
plugins = { secrets = { trusted_domains = ["example.com"] } }
"""
CLAUDE_SETTINGS = {
    "env": {"CLAUDE_CODE_SHELL_PREFIX": "nice"},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "a"}]}]},
    "allowedHttpHookUrls": ["*"],
}
TOML_ODD = (*ODD, math.inf, math.nan, date(2020, 1, 2))
PIECES = st.sampled_from([*"[]{}\"'=.,#\\\n\r\0\ufeff“", "[[", '"""', "9" * 5000, "[" * 2000])


def written(value):
    """As TOML, which has no null and no lone surrogate."""
    match value:
        case dict():
            return f"{{{', '.join(f'{written(key)} = {written(value[key])}' for key in value)}}}"
        case list():
            return f"[{', '.join(map(written, value))}]"
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return str(value or 0)


def damaged(texts):
    def by_value(text):
        tables = mutated(tomllib.loads(text), TOML_ODD)
        return tables.map(lambda top: "".join(f"{key} = {written(top[key])}\n" for key in top))

    sound = st.sampled_from(texts)
    return sound.flatmap(by_value) | sound.flatmap(lambda text: spliced(text, PIECES))


@given(damaged(MANIFESTS))
def test_a_manifest(text):
    document = Document(Path("plugin.toml"), text)
    try:
        manifest = document.parse(Manifest)
        defaults = manifest.settings_from(document, {})
        assert manifest.settings_from(document, {"max_forced_turns": 1}).keys() == defaults.keys()
    except LeverframeError as error:
        assert str(error).startswith("plugin.toml")  # noqa: PT017 - it need not raise
    else:
        assert list(manifest.declared_hooks())
        assert assess(manifest)


@pytest.mark.parametrize(("name", "texts"), [("config.toml", SETTINGS), ("policy.toml", [POLICY])])
@given(data=st.data())
async def test_settings_and_rules_under_a_running_kernel(bench, name, texts, data):
    await bench.controls.switch("on", plugin="rules")
    (file := bench.home.config.with_name(name)).write_text(data.draw(damaged(texts)))
    await bench.kernel.reload()

    for key, alert in bench.kernel.recorder.alerts.items():
        assert not key.startswith("settings") or str(file.parent) in alert["text"]
    await bench.bash("git push; rm -r build; pip install a")
    assert "error" not in [run["status"] for run in bench.last["hooks"]]
    assert (await bench.bash(DANGEROUS)) != {}


@given(mutated(CLAUDE_SETTINGS).map(json.dumps) | spliced(json.dumps(CLAUDE_SETTINGS), PIECES))
def test_claude_codes_settings_come_back_byte_for_byte(home, user_home, text):
    home.prepare()
    (file := user_home / ".claude/settings.json").parent.mkdir(exist_ok=True)
    file.write_bytes(text.encode())
    with contextlib.suppress(LeverframeError):
        connect.connect(home, (2, 1, 358))
        assert "PreToolUse" in connect.connected_handlers(file)
        assert connect.disconnect(home)

    assert file.read_bytes() == text.encode()


def transcript(session):
    def row(kind, content, message=(), **fields):
        message = {"content": content, **dict(message)}
        head = {"type": kind, "sessionId": session, "cwd": "/home/dev", "gitBranch": "main"}
        return {**head, "timestamp": "2020-01-02T10:00:00Z", "message": message, **fields}

    usage = {"input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 1}}
    model = {"id": "msg_1", "model": "claude-opus-4-5", "usage": usage}
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "ls"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "b", "is_error": False}
    return [
        row("user", "Go.", uuid=f"{session}-1"),
        row("assistant", [call], model, requestSessionId="", agentId=""),
        row("user", [result], toolUseResult={"stdout": "b", "stderr": ""}),
        row("assistant", [{"type": "text", "text": "Done."}], {"stop_reason": "end_turn"}),
    ]


async def test_transcripts_cost_no_other_session_its_import(home, user_home):
    (folder := user_home / "transcripts").mkdir()

    def save(rows, name):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    @given(st.data())
    def save_damaged(data):
        name = f"damaged-{len(list(folder.iterdir()))}"
        save(data.draw(mutated(transcript(name))), name)

    save_damaged()
    save(transcript("sound"), "sound")
    launch.start(home)
    await import_claude(home, sessions.find(folder), summary := Summary(), lambda *_: None)

    assert (summary.sessions > 50, summary.unjudged) == (True, 0)
    assert "tool.call.before" in leverframe("log", "--session", "sound").stdout
    leverframe("verify")
    assert guards(home)


@pytest.mark.parametrize("minimum", ["0.5", "nan", "inf", "1e30"])
def test_an_integers_minimum_is_a_whole_number(minimum):
    head = 'name = "a"\nversion = "1"\napi = ">=1"\n'
    hooks = 'hooks = [{name = "a", phase = "session.end", effect = "observe"}]\n'
    text = f'{head}{hooks}[settings.turns]\ntype = "integer"\ndefault = 1\nminimum = {minimum}\n'

    with pytest.raises(LeverframeError, match="minimum"):
        Document(Path("plugin.toml"), text).parse(Manifest)
