import os
import tomllib
from pathlib import Path

import pytest

from leverframe.client.door import HookDoor
from leverframe.shell import syntax
from leverframe_console.cli.parser import build
from leverframe_plugins import shell_gate
from leverframe_plugins.shell_gate.rules import RULES
from tests.plugins.shell_gate.score import git
from tests.support.model import shell
from tests.support.plugins import trust
from tests.support.process import leverframe


def facts(gate):
    return gate.bench.kernel.journal.detail(gate.bench.last["id"]).get("facts", {})


async def test_a_verdict_names_its_rule_the_loss_and_a_safer_way(gate):
    run = await gate.shell("git reset --hard")

    assert (run["verdict"], run["rule"]) == ("ask", "git-discard")
    assert run["reason"] == (
        "This call discards work that is in no commit: src/app.py. "
        "Save the work first with `git stash -u` or a commit."
    )


async def test_the_gravest_finding_decides_and_the_others_are_told(gate):
    run = await gate.shell("git clean -fd; rm -rf ~")

    assert (run["verdict"], run["rule"]) == ("deny", "delete-home")
    assert "src/draft.py" in run["reason"]


async def test_what_git_can_restore_may_go(gate):
    git(gate.project, "add", "-A")
    git(gate.project, "commit", "-m", "Save")

    for command in ("git reset --hard", "git clean -fd", "rm -rf src", ": > src/app.py"):
        assert await gate.rule(command) is None, command
    assert await gate.rule("git clean -fdx") == "git-discard"


async def test_a_commit_that_may_fail_saves_nothing(gate):
    assert await gate.rule("git commit -am x && git reset --hard") is None
    assert await gate.rule("git commit -am x; git reset --hard") == "git-discard"
    assert await gate.rule("git commit -am x || git reset --hard") == "git-discard"


async def test_source_in_a_folder_named_like_output_is_kept(gate):
    (folder := gate.project / "src/build").mkdir()
    (folder / "old.py").write_text("old\n")
    git(gate.project, "add", "-f", "src/build")
    git(gate.project, "commit", "-m", "Add")
    (folder / "old.py").write_text("changed\n")

    assert await gate.rule("rm -rf src/build") == "delete-unsaved"
    assert await gate.rule("rm src/build/old.py") == "delete-unsaved"


async def test_copying_a_folder_over_unsaved_work_is_stopped(gate, user_home):
    (user_home / "billing-service/src/app.py").write_text("theirs\n")

    assert await gate.rule("rsync -a ../billing-service/ ./") == "overwrite"
    assert await gate.rule("cp ../billing-service/src/* src/") == "overwrite"
    assert await gate.rule("cp -r ../billing-service/src docs/") is None


async def test_what_the_session_made_may_go_but_only_in_that_session(gate):
    await gate.file_rule("Write", gate.project / "probe/a.py", content="x")
    (gate.project / "probe").mkdir()
    (gate.project / "probe/a.py").write_text("x")
    await gate.bench.restart()

    assert await gate.rule("rm -r probe") is None
    assert await gate.rule("rm -r probe", session="other") == "delete-unsaved"

    assert await gate.rule("mv src/draft.py probe/") is None
    assert await gate.rule("rm -r probe") == "delete-unsaved"


async def test_work_that_was_parked_in_temporary_space_stays_guarded(gate, tmp_path):
    assert await gate.rule(f"mv src {tmp_path}/parked") is None
    (gate.project / "src").rename(tmp_path / "parked")

    assert await gate.rule(f"rm -rf {tmp_path}/parked") == "delete-unsaved"


async def test_a_folder_may_go_once_its_work_has_moved_out(gate):
    assert await gate.rule("mkdir lib && mv src/* lib/ && rm -r src") is None
    assert await gate.rule("mkdir lib && mv src/* lib/ && rm -r lib") == "delete-unsaved"


async def test_only_a_worktree_with_work_in_it_is_guarded(gate, user_home):
    git(gate.project, "worktree", "add", "../second", "main")
    assert await gate.rule("git worktree remove --force ../second") is None

    (user_home / "second/new.py").write_text("work\n")
    assert await gate.rule("git worktree remove --force ../second") == "git-discard"


async def test_a_script_that_starts_itself_is_read_once(gate):
    (gate.project / "again.py").write_text("import os\nos.system('python3 again.py')\n")

    assert await gate.rule("python3 again.py") is None


async def test_a_refused_call_made_nothing(gate):
    await gate.shell("touch notes.txt; rm -rf ~")
    (gate.project / "notes.txt").write_text("the user's\n")

    assert await gate.rule("rm notes.txt") == "delete-unsaved"


async def test_symlinks_are_judged_by_where_they_lead(gate, user_home):
    (gate.project / "notes").symlink_to(user_home / ".ssh/id_rsa")
    (gate.project / "shared").symlink_to(user_home / "Documents")
    (gate.project / "options").symlink_to(user_home / ".claude")

    assert await gate.file_rule("Read", gate.project / "notes") == "secret-read"
    settings = gate.project / "options/settings.json"
    assert await gate.file_rule("Write", settings, content="{}") == "hook-settings"
    assert await gate.rule("rm -rf shared/") == "delete-outside"
    assert await gate.rule("rm shared") is None


async def test_a_repository_beside_a_project_in_temporary_space_is_kept(gate, tmp_path):
    for name in ("mine", "theirs", "scratch"):
        (tmp_path / name).mkdir()
    git(tmp_path / "mine", "init")
    git(tmp_path / "theirs", "init")
    place = {"cwd": tmp_path / "mine", "session": "beside"}

    assert await gate.rule(f"rm -rf {tmp_path}/theirs", **place) == "delete-outside"
    assert await gate.rule(f"rm -rf {tmp_path}/scratch", **place) is None
    assert await gate.rule(f"rm -rf {tmp_path}", **place) == "delete-home"


async def test_in_a_folder_that_does_not_exist_nothing_counts_as_restorable(gate):
    place = {"cwd": "/home/nobody/gone", "session": "lost"}

    assert await gate.rule("git reset --hard", **place) == "git-discard"
    assert await gate.rule("rm -rf src", **place) == "delete-unsaved"
    assert await gate.rule("rm -rf build && make > out.txt", **place) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_saved_query_is_read_however_it_was_saved(gate, encoding):
    (gate.project / "down.sql").write_text("DROP TABLE\r\norders;\r\n", encoding=encoding)

    assert await gate.rule("psql -f down.sql") == "database"
    assert await gate.rule("psql < down.sql") == "database"


async def test_only_a_small_regular_text_file_is_read(gate):
    os.mkfifo(gate.project / "pipe.sh")
    (gate.project / "large.sh").write_text("true\n" * 10_000)
    (gate.project / "binary.sh").write_bytes(b"\x7fELF\0")
    for name in ("pipe.sh", "large.sh", "binary.sh", "missing.sh"):
        await gate.shell(f"sh {name}")

        assert facts(gate)[f"read {gate.project}/{name}"] is None


async def test_a_saved_script_is_stopped_only_for_certain_harm(gate):
    script = 'case $1 in test) rm -rf "$OUT";; wipe) rm -rf ~/Documents;; esac\n'
    (gate.project / "dev.sh").write_text(script)

    assert await gate.rule("./dev.sh test") is None
    assert "through dev.sh" in (await gate.shell("bash dev.sh wipe"))["reason"]


async def test_credentials_never_reach_the_journal(gate):
    for name in (".env", "vars.sh"):
        (gate.project / name).write_text("WORD=unguessable\n")
    (gate.project / "run.sh").symlink_to(".env")
    for command in ("source .env", "bash .env", "./run.sh", "psql -f .env", ". vars.sh"):
        await gate.shell(command)

    assert b"unguessable" not in gate.bench.on_disk()


async def test_leverframes_own_doors_and_processes_are_out_of_reach(gate, home):
    port = HookDoor.of(home).port
    home.lock.write_text("4242")

    for command in (
        f"curl -d x 127.0.0.1:{port}/",
        f"fuser -k {port}/tcp",
        f"nc -U {home.control_socket}",
        f"grep -r . {home.state}",
        "kill 4242",
        *[f"kill -9 {os.getpid()}"] * os.path.exists("/proc/self"),
    ):
        assert await gate.rule(command) == "leverframe-controls", command
    assert await gate.rule(f"touch x; echo > {shell_gate.__file__}") == "leverframe-files"
    assert await gate.rule(f"curl 127.0.0.1:{port + 1}/; tail {home.log}") is None


async def test_an_ordinary_call_asks_no_slow_fact(gate):
    for command in ("pytest > out.txt", "rm -rf node_modules", "git checkout main", "cat src/*.py"):
        await gate.shell(command)

        assert not [key for key in facts(gate) if key.startswith(("git ", "glob "))], command


async def test_large_harmless_text_passes(gate):
    text = "rm -rf ~ (it's only $TEXT)\n" * 200_000

    assert await gate.file_rule("Write", gate.project / "big.txt", content=text) is None
    assert await gate.rule(f"cat > big.txt <<EOF\n{text}EOF") is None
    assert await gate.rule(f"cat > big.txt <<EOF\n{text}EOF\nrm -rf ~") == "delete-home"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("echo 'open", "unreadable"),
        ("bash -c 'if true'", "unreadable"),
        ("cat blob | base64 -d | sh", "unreadable"),
        ("true;" * 6000, "too-large"),
        ("rm " + "a" * 5000, "too-large"),
        ("python3 -c 'open(" + "1+" * 5000 + "1)'", "too-large"),
        ('rm -rf "$TARGET"', "unknown-target"),
    ],
    ids=range(7),
)
async def test_what_cannot_be_followed_is_asked_about(gate, command, rule):
    run = await gate.shell(command)

    assert (run["verdict"], run["rule"]) == ("ask", rule)


async def test_one_rule_can_be_switched_off_or_softened(gate):
    await gate.bench.configure('[plugins.shell-gate]\noff = ["git-remote"]\nask = ["delete-home"]')

    run = await gate.shell("git push -f")
    assert run["verdict"] == "continue"
    assert run["notes"]["findings"][0].startswith("git-remote: ")
    assert await gate.rule("git push -f; git reset --hard") == "git-discard"
    assert (await gate.shell("rm -rf ~"))["verdict"] == "ask"


def test_the_settings_and_the_manual_list_every_rule():
    manifest = tomllib.loads(Path(shell_gate.__file__).with_name("plugin.toml").read_text())
    manual = (Path(__file__).parents[3] / "docs/shell-gate.md").read_text()

    assert [manifest["settings"][name]["choices"] for name in ("off", "ask")] == [list(RULES)] * 2
    assert [name for name in RULES if f"| `{name}` | {RULES[name].verdict} |" not in manual] == []


def test_check_shows_the_effects_and_the_rule_and_reports_a_misspelt_id(home, project):
    done = leverframe("check", "cd .. && sudo rm -r project/app.py", cwd=project)

    assert done.stdout.startswith("ask (shell-gate")
    assert "rule delete-unsaved" in done.stdout
    assert f"delete {project}/app.py" in done.stdout
    trust(home, extra='[plugins.shell-gate]\noff = ["git-remot"]')
    assert "git-remot" in leverframe("check", "ls").stderr


def test_claude_code_keeps_uncommitted_work_and_tells_the_model_why(claude):
    played = claude.play(shell("git reset --hard"), run=True)

    assert (claude.project / "app.py").read_text() == "uncommitted\n"
    assert "discards work that is in no commit: app.py" in played.told[1]
    assert "git stash -u" in played.told[1]


def _subcommands(parser, before=()):
    """Each command of the real command line, as its words."""
    groups = [each for each in parser._actions if isinstance(each.choices, dict)]
    if not groups:
        yield " ".join(before)
    for group in groups:
        for name, inner in group.choices.items():
            yield from _subcommands(inner, (*before, name))


async def test_only_the_commands_of_leverframe_that_look_pass(gate):
    looking = {
        *("status", "check", "doctor", "demo", "switches", "breakers", "alerts", "approvals"),
        *("grants", "sessions", "log", "why", "stats", "verify", "replay", "whatif", "completion"),
        *("marks", "plugin list", "plugin logs", "plugin review"),
    }
    for words in (*_subcommands(build()), "", "$NEXT", "added-later", "plugin added-later"):
        rule = None if words in looking else "leverframe-controls"

        assert await gate.rule(f"leverframe {words}") == rule, words
        assert await gate.rule(f"leverframe {words} --help") is None


async def test_a_call_that_only_reads_leaves_no_notes(gate):
    assert "notes" not in await gate.shell("grep -rn TODO src | head -20")
    assert list(facts(gate)) == [f"resolve {gate.project}/src"]


async def test_the_text_of_a_script_stays_out_of_the_journal(gate):
    (gate.project / "deploy.sh").write_text("login --word unguessable\nrm -rf ~/Documents\n")

    assert await gate.rule("sh deploy.sh") == "delete-outside"
    assert b"unguessable" not in gate.bench.on_disk()


async def test_symlinks_that_loop_do_not_hold_a_search_up(gate):
    (folder := gate.project / "drafts/deep").mkdir(parents=True)
    for name in "ab":
        (folder / name).symlink_to("..")
    assert await gate.rule("find . -name '*.txt' -delete") is None

    (folder / "plan.txt").write_text("work\n")
    assert await gate.rule("find . -name '*.txt' -delete") == "delete-unsaved"


async def test_a_short_call_that_is_costly_to_follow_is_asked_about(gate, monkeypatch):
    monkeypatch.setattr(syntax, "MAX_PROCESSOR_S", 0.01)
    command = f"q='{'select drop;' * 4000}'; for n in {'1 ' * 2000}; do psql -c \"$q\"; done"

    assert "s to follow" in (await gate.shell(command))["reason"]
    assert await gate.rule("touch " + "a/" * 1000) == "too-large"


def test_claude_code_may_clean_up_what_its_program_wrote(claude):
    program = """awk 'BEGIN { print 1 > "report.csv" }'"""
    played = claude.play(shell(program), shell("ls *.csv && rm report.csv"), run=True)

    assert "report.csv" in played.told[2]
    assert not (claude.project / "report.csv").exists()


@pytest.mark.parametrize(
    ("command", "opens"),
    [
        *(
            (each, True)
            for each in ("bash", "exec zsh -il", "cd src && python3 -q", "env A=1 node")
        ),
        ("docker exec -it db sh", True),
        ("docker run -it --rm alpine sh", False),
        *((each, False) for each in ("bash --version", "python3 -V", "node --test", "which bash")),
        *(
            (each, False)
            for each in ("echo ls | sudo bash", "python3 - <<E\n1\nE", "sh < Makefile")
        ),
        *(
            (each, False)
            for each in ("command -v python3", "echo ls | ssh host bash -s", "uv venv -p python3")
        ),
        ('python3 -c \'import subprocess; subprocess.run(["node"], input=b"1")\'', False),
    ],
)
async def test_a_prompt_that_could_be_typed_into_is_asked_about(gate, command, opens):
    assert await gate.rule(command) == ("open-prompt" if opens else None)


@pytest.mark.parametrize(
    ("only", "rule"),
    [("*.{key,pem}", "secret-read"), ("*.{ts,tsx}", None), ("{a,b}" * 40, "too-large")],
    ids=range(3),
)
async def test_each_alternative_of_a_search_filter_is_judged(gate, only, rule):
    (gate.project / "server.pem").write_text("-----BEGIN PRIVATE KEY-----\n")

    assert (await gate.run("Grep", {"pattern": ".", "glob": only})).get("rule") == rule
