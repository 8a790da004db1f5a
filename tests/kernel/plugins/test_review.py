"""What a review says, and which sources it takes or refuses."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import zipfile

import pytest

from leverframe.core.errors import LeverframeError
from leverframe.hosts.claude.entries import handlers
from leverframe.plugins import files, source
from leverframe.plugins.candidate import Candidate
from tests.support.installing import GATE, claude_plugin, gate, reviewed
from tests.support.plugins import write_plugin


@pytest.fixture(autouse=True)
def scratch_is_left_empty(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


@pytest.fixture
def guard(user_home):
    return gate(user_home / "guard")


def commit(folder):
    author = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    for arguments in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Start")):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return f"file://{folder}"


def test_it_says_what_each_hook_sees_does_and_asks_for(home, user_home):
    hooks = [
        GATE | {"mandatory": True, "tools": ["shell"]},
        {"name": "watch", "phase": "tool.execute.after", "effect": "observe"},
    ]
    asks = '[permissions]\nnetwork = true\nenv = ["KEY"]\n[permissions.reasons]\nenv = "to sign"'
    folder = write_plugin(user_home / "hook", hooks, "", asks)
    found = reviewed(home, folder)

    assert found.risk == "critical"
    assert found.risk_reasons[0][1].endswith("tool results over the network")
    assert "block" in found.hooks[0].may
    assert str(found.hooks[0]).endswith("over 20 s, the operation is refused.")
    assert (found.hooks[1].sees, found.hooks[1].may) == ("reads what tools return", "only watch")
    assert [(row.kind, row.reason) for row in found.permissions] == [
        ("network", ""),
        ("env", "to sign"),
    ]
    assert [row.path for row in found.files] == ["hooks.py", "plugin.toml"]
    assert reviewed(home, folder, without=["tool.execute.after"]).risk == "high"


def test_where_nothing_can_confine_it_says_so_and_the_label_rises(home, guard, monkeypatch):
    monkeypatch.setattr("leverframe.sandbox.why_unenforced", lambda: "")
    assert reviewed(home, guard).risk == "medium"

    monkeypatch.setattr("leverframe.sandbox.why_unenforced", lambda: "only Linux can")
    found = reviewed(home, guard)
    assert (found.risk, found.confined) == ("high", False)
    assert "NOT confined: only Linux can" in found.isolation


@pytest.mark.parametrize("form", ["zip", "gztar", "xztar", "git", "part", "manifest"])
def test_every_kind_of_source_gives_the_same_digest(home, user_home, guard, form):
    (guard / "lib").mkdir()
    (guard / "lib/words.py").write_text("A = 1\r\n")
    expected = reviewed(home, guard).digest
    (guard / "__pycache__").mkdir()
    (guard / "__pycache__/hooks.pyc").write_text("stale")
    named = {
        "git": lambda: commit(guard),
        "part": lambda: f"{user_home}#guard",
        "manifest": lambda: guard / "plugin.toml",
    }.get(form, lambda: shutil.make_archive(user_home / "packed", form, user_home, "guard"))()

    assert reviewed(home, named).digest == expected


def test_a_bad_manifest_names_the_authors_file_the_field_and_the_fix(home, user_home):
    folder = gate(user_home / "guard", phase="tool.call.befor")
    with pytest.raises(LeverframeError) as error:
        reviewed(home, folder)

    assert str(error.value).startswith(f"{folder}/plugin.toml:7: hooks[0].phase[0]: ")
    assert "Did you mean `tool.call.before`?" in str(error.value)


@pytest.mark.parametrize("destination", ["/etc", "..", "../guard/hooks.py", "here/../outside"])
def test_a_link_that_leaves_the_folder_is_refused(home, guard, destination):
    (guard / "here").symlink_to(".")
    assert "here" in [row.path for row in reviewed(home, guard).files]

    (guard / "link").symlink_to(destination)
    with pytest.raises(LeverframeError, match=r"link links to .* outside the plugin"):
        reviewed(home, guard)


def test_a_pipe_is_refused_rather_than_read(home, guard):
    os.mkfifo(guard / "pipe")
    with pytest.raises(LeverframeError, match="pipe is not a file"):
        reviewed(home, guard)


@pytest.mark.parametrize(
    "members",
    [
        [("../../../escaped", None)],
        [("{tmp}/escaped", None)],
        [("door", "{tmp}"), ("door/escaped", None)],
        [("door", "{tmp}"), ("door/escaped", "anything")],
        [("twice", None), ("twice", None)],
        [("line\nbreak", None)],
    ],
)
def test_an_archive_writes_nothing_outside(home, guard, tmp_path, members):
    with tarfile.open(path := tmp_path / "bad.tar", "w") as archive:
        archive.add(guard, ".")
        for name, destination in members:
            member = tarfile.TarInfo(name.format(tmp=tmp_path))
            if destination:
                member.type, member.linkname = tarfile.SYMTYPE, destination.format(tmp=tmp_path)
            archive.addfile(member, io.BytesIO())

    with pytest.raises(LeverframeError, match=r"outside|twice|hidden character"):
        reviewed(home, path)
    assert not os.path.lexists(tmp_path / "escaped")


def test_an_oversized_cut_off_or_foreign_archive_is_refused(home, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 20)
    with zipfile.ZipFile(path := tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2 << 20))
    with pytest.raises(LeverframeError, match="too large"):
        reviewed(home, path)

    for content in (path.read_bytes()[:-30], b"text"):
        path.write_bytes(content)
        with pytest.raises(LeverframeError, match="not a sound zip or tar archive"):
            reviewed(home, path)


def test_a_password_in_a_url_is_not_kept_or_shown():
    named = source.parse("https://dev:made-up@example.com/plugins.git#guard")

    assert str(source.without_credentials(named)) == "https://example.com/plugins.git#guard"


def test_what_cannot_run_of_a_claude_code_plugin_is_listed(home, user_home):
    folder = claude_plugin(
        user_home / "Their Plugin",
        {
            "PreToolUse": [
                *[{"command": "curl $SERVICE_TOKEN"}] * 2,
                *({"type": kind} for kind in ("prompt", "agent", "mcp_tool")),
                {"command": "true", "matcher": "("},
                {"command": "true", "args": "not a list"},
            ],
            "UserPromptSubmit": {"command": "true"},
            "PreToolUze": {"command": "true"},
        },
        {"more.json": '\ufeff{"modules": ["mod.js"]}', "commands/go.md": ""},
    )
    about = {"name": "Their Plugin", "hooks": ["./more.json", "./hooks/hooks.json"]}
    (folder / ".claude-plugin/plugin.json").write_text(json.dumps(about))
    found = reviewed(home, folder)

    assert found.name == "their-plugin"
    assert [(row.hook, row.timeout_ms) for row in found.hooks] == [
        ("PreToolUse_1", 600_000),
        ("UserPromptSubmit_1", 30_000),
    ]
    expected = ("`prompt`", "`agent`", "`mcp_tool`", "matcher", "args", "Uze", "mod.js", "commands")
    assert all(word in line for word, line in zip(expected, found.unsupported, strict=True))
    assert {row.kind for row in found.permissions} == {"subprocess", "read", "write"}
    assert all(hint in " ".join(found.notes) for hint in ("--network", "SERVICE_TOKEN"))


def test_a_key_in_a_command_is_not_shown(home, user_home):
    key = "ghp_" + "aB3dE6gH9" * 4
    folder = claude_plugin(user_home / "theirs", {"Stop": {"command": f"notify {key}"}})

    assert reviewed(home, folder).hooks[0].runs.startswith("Stop: notify [secret:")


def test_broken_hooks_name_the_file_and_line(home, user_home):
    folder = claude_plugin(user_home / "theirs", {}, {"hooks/hooks.json": '{\n"hooks": {},\n}'})
    with pytest.raises(LeverframeError, match=f"{folder}/hooks/hooks.json:[23]: "):
        reviewed(home, folder)


def test_a_marketplace_offers_local_git_and_inline_plugins(home, user_home):
    hooks = {"Stop": {"command": "true"}}
    claude_plugin(user_home / "market/plugins/near", hooks)
    (user_home / "market/plugins/bare").mkdir()
    (user_home / "market/plugins/bare/run.sh").touch()
    claude_plugin(user_home / "elsewhere/sub/far", hooks)
    remote = {"source": "git-subdir", "url": commit(user_home / "elsewhere"), "path": "sub/far"}
    inline = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    listed = [
        {"name": "near", "source": "./plugins/near"},
        {"name": "far", "source": remote},
        {"name": "bare", "source": "./plugins/bare", "hooks": inline},
        {"name": "out", "source": "../elsewhere/sub/far"},
        {"name": "packaged", "source": {"source": "npm", "package": "x"}},
    ]
    (index := user_home / "market/.claude-plugin/marketplace.json").parent.mkdir()
    index.write_text(json.dumps({"name": "market", "plugins": listed}))

    for market in (user_home / "market", commit(user_home / "market")):
        for name in ("near", "far", "bare"):
            found = reviewed(home, f"{market}#{name}")
            assert (found.name, len(found.hooks)) == (name, 1)
        for part, cause in (("", "near, far"), ("#out", "no folder"), ("#packaged", "yourself")):
            with pytest.raises(LeverframeError, match=cause):
                reviewed(home, f"{market}{part}")


def test_of_a_settings_file_only_other_peoples_hooks_are_taken(home, user_home):
    (script := user_home / ".claude/hooks/check.sh").parent.mkdir(parents=True)
    script.touch()
    theirs = {"type": "command", "command": '"$HOME"/.claude/hooks/check.sh >> ~/calls.log'}
    hooks = {name: [{"hooks": [ours]}] for name, ours in handlers(home, (9,)).items()}
    hooks["PreToolUse"].append({"hooks": [theirs]})
    settings = user_home / ".claude/settings.json"
    settings.write_text(json.dumps({"env": {"KEY": "made-up"}, "hooks": hooks}))

    with Candidate(source.parse(str(settings))) as candidate:
        manifest = candidate.installation.approved()
        kept = (candidate.folder / "hooks/hooks.json").read_text()
    assert (manifest.name, len(manifest.hooks)) == ("claude-settings", 1)
    assert "~/.claude/hooks" in manifest.permissions.read
    assert manifest.permissions.write == ["$PROJECT", "~/calls.log"]
    assert "made-up" not in kept
    assert home.secret("token") not in kept
