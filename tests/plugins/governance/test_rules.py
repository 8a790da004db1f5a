"""The rules are the examples in docs/rules.md, unless a test writes its own."""

import re
import subprocess

import pytest

from tests.reference import DOCS
from tests.support import payloads
from tests.support.model import shell
from tests.support.plugins import toml
from tests.support.process import wait_for


def examples(page):
    return "\n".join(re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def rule(**keys):
    return f"[[plugins.rules.rule]]\n{toml({'name': 'mine', 'message': 'Because.', **keys})}"


@pytest.fixture
async def documented(bench, switch_on, project):
    bench.cwd = project
    await switch_on("rules", examples("rules.md"))


def call(bench, tool, event="PreToolUse", **arguments):
    return bench.send(payloads.tool_event(event, tool, arguments))


async def test_the_other_plugins_documented_settings_are_valid(bench):
    await bench.configure(examples("bundled-plugins.md"))

    assert bench.kernel.roster.plugins["guards"].settings["turns_force"] == 25


@pytest.mark.parametrize(("branch", "decision"), [("release/2", "deny"), ("mine", None)])
async def test_a_branch_is_protected(bench, documented, branch, decision):
    await bench.bash()
    subprocess.run(["git", "checkout", "-qb", branch], cwd=bench.cwd, check=True)

    for command in ("git push", "cd . && sudo git -C . push", "bash -c 'g''it push'"):
        assert (await bench.bash(command)).decision == decision
    assert await bench.bash("echo git push; git status") == {}


@pytest.mark.parametrize(
    ("pattern", "fits", "others"),
    [
        ("git push", "git -c a=b -C . push", ["git stash push", "git commit -m push"]),
        ("cat | tee", "cat a | tee b", ["cat a; tee b", "ls | tee b"]),
        ("cat *.sql | psql", "cat a.sql | sudo psql", ["cat a.txt | psql"]),
        ('git commit -m "work in progress"', "git commit -m 'work in progress'", ["git commit"]),
        ("psql '*VACUUM FULL*'", 'psql -c "VACUUM FULL a"', ["psql -c VACUUM"]),
    ],
)
async def test_a_command_is_written_as_it_would_be_typed(bench, switch_on, pattern, fits, others):
    await switch_on("rules", rule(command=pattern, verdict="deny"))

    assert [each for each in (fits, *others) if "Because." in (await bench.bash(each)).reason] == [
        fits
    ]


async def test_a_tool_under_maintenance_is_skipped(bench, documented):
    assert "nothing ran: Jira is down" in (await call(bench, "mcp__jira__create")).reason
    assert await call(bench, "mcp__wiki__create") == {}


@pytest.mark.parametrize(
    ("command", "skipped"),
    [
        ("./deploy.sh production", True),
        ("bash scripts/deploy.sh --env=prod", True),
        ("ENV=production make deploy", True),
        ("kubectl --context prod-eu apply -f app.yaml", True),
        ("./deploy.sh staging", False),
        ("cat deploy.sh production.yaml", False),
    ],
)
async def test_a_production_deploy_is_pointed_to_staging(bench, documented, command, skipped):
    assert ("Deploy to staging" in (await bench.bash(command)).reason) == skipped


async def test_a_delete_becomes_a_listing_in_which_names_stay_text(bench, documented):
    (folder := bench.cwd / "sub").mkdir()
    names = ["a b", "$(touch made)", "x.o", "-n"]
    for name in names:
        (folder / name).touch()
    reply = await bench.bash("cd sub && rm -rf 'a b' '$(touch made)' *.o -- -n && make")
    argv = ["bash", "-c", reply.arguments["command"]]
    listing = subprocess.run(argv, cwd=bench.cwd, capture_output=True, text=True, check=True).stdout

    assert [name for name in names if f"{folder}/{name}" in listing] == names
    assert sorted(path.name for path in bench.cwd.glob("[a-z]*")) == ["app.py", "sub"]
    assert len(list(folder.iterdir())) == len(names)
    assert "Nothing was deleted" in reply.context


@pytest.mark.parametrize(
    ("value", "aborts"),
    [("x' OR '1'='1", True), ("'; DROP TABLE users; --", True), ("name = 'x' or age = 1", False)],
)
async def test_sql_injection_in_any_argument_aborts(bench, documented, value, aborts):
    assert (await call(bench, "mcp__db__find", where=[{"name": value}])).ends_run == aborts


async def test_a_risky_edit_is_followed_by_a_self_review(bench, documented):
    async def after(tool, path):
        return (await call(bench, tool, "PostToolUse", file_path=path)).context

    assert "Review it now" in await after("Edit", "db/migrations/1.sql")
    assert await after("Read", "db/migrations/1.sql") == await after("Edit", "db/schema.sql") == ""


async def test_a_document_is_added_once(bench, documented):
    async def read():
        return (await call(bench, "Read", "PostToolUse", file_path="src/payments/a.py")).context

    assert await read() == ""
    (bench.cwd / "docs").mkdir()
    (bench.cwd / "docs/payments.md").write_text("Count in cents.")
    assert ["Count in cents." in await read() for _ in range(2)] == [True, False]


async def test_the_agent_is_steered_back_to_the_plan(bench, documented, turns):
    (bench.cwd / "PLAN.md").write_text("First the parser.")
    told = [await turns.turn() for _ in range(21)]

    assert [n for n, text in enumerate(told, 1) if "First the parser." in text] == [10, 20]


async def test_an_ask_is_used_up_by_a_yes_and_for_that_session_only(bench, documented):
    for id in ("refused", "allowed"):
        assert (await bench.bash("pip install a", tool_use_id=id)).decision == "ask"
    await bench.result("", command="pip install a", tool_use_id="allowed")
    await bench.restart()

    assert await bench.bash("npm install b") == {}
    assert (await bench.bash("npm install b", session="s2")).decision == "ask"


@pytest.mark.parametrize(
    ("conditions", "commands", "denied"),
    [
        ({"host": "claude"}, ["ls"], [True]),
        ({"host": "!claude"}, ["ls"], [False]),
        ({"min_tool_calls": 2}, ["ls"] * 3, [False, True, True]),
        ({"command": "ls", "after": 1}, ["ls", "pwd", "ls"], [False, False, True]),
        ({"command": "cat */home"}, ["cat ~", "cat home"], [True, False]),
        ({"once": True}, ["ls", "ls"], [True, False]),
        ({"command": ["git", "!git status"]}, ["git status", "git status; git gc"], [False, True]),
        ({"path": "*.lock"}, ["echo > a/b.lock", "echo b.lock", "cat lock"], [True, False, False]),
        ({"path": "work"}, ["cat a", "cat a/work/b"], [False, True]),
        (
            {"path": ["a/**", "!*.md"]},
            ["cd a; cat b", "cat a/b.md", "cat b/a/c"],
            [True, False, False],
        ),
        ({"path": "~/notes", "command": "cat"}, ["cat ../notes/a", "ls ~/notes"], [True, False]),
        ({"argument": "description", "matches": "ls"}, ["ls"], [False]),
    ],
)
async def test_conditions(bench, switch_on, conditions, commands, denied):
    await switch_on("rules", rule(verdict="deny", **conditions))

    assert [(await bench.bash(command)).decision == "deny" for command in commands] == denied


async def test_arguments_can_be_set_and_the_highest_stop_leads(bench, switch_on):
    slow = rule(command="make", verdict="modify") + "set = { timeout = 9000 }\n"
    await switch_on(
        "rules", slow + rule(command="ls", verdict="ask") + rule(path="x", verdict="deny")
    )

    assert (await bench.bash("make")).arguments == {"command": "make", "timeout": 9000}
    assert (await bench.bash("ls x")).decision == "deny"


async def test_a_rule_sends_an_agent_back_once_for_each_prompt(bench, switch_on):
    await switch_on("rules", rule(phase="run.complete.before", matches="TODO", verdict="inject"))
    for _ in range(2):
        await bench.event("UserPromptSubmit", prompt="Go.")
        replies = [
            await bench.event("Stop", last_assistant_message=text) for text in ["x", "TODO", "TODO"]
        ]
        assert [reply.decision for reply in replies] == [None, "block", None]


@pytest.mark.parametrize("answer", [{"verdict": "deny"}, {"verdict": "modify", "rewrite": "true"}])
async def test_a_command_that_cannot_be_read_is_asked_about(bench, switch_on, answer):
    await bench.controls.switch("off", plugin="shell-gate", confirmed=True)
    await switch_on("rules", rule(command="make", **answer))

    assert "cannot read" in (await bench.bash("make 'all")).reason
    assert await bench.bash("ls") == {}


@pytest.mark.parametrize(
    ("lines", "line", "problem"),
    [
        ('verdict = "block"', 3, "Input should be 'continue'"),
        ('verdict = "deny"\ncomand = "ls"', 4, "Did you mean `command`?"),
        (
            'verdict = "deny"\nmatches = "a("',
            4,
            "not a regular expression in RE2 syntax (missing )",
        ),
        ('verdict = "deny"\nonce = "yes"', 4, "valid boolean"),
        ('verdict = "deny"\ntool = Bash', 4, "Invalid value"),
        ('tool = "Bash"', 0, "verdict: This key is required"),
        ('verdict = "ask"\nphase = "session.start"', 0, "`ask` needs a `phase` of"),
        ('verdict = "modify"', 0, "Add a `rewrite` or a `set`"),
    ],
)
async def test_a_bad_rule_names_its_line_and_the_last_good_ones_outlive_a_restart(
    bench, documented, lines, line, problem
):
    good = bench.home.config.read_text()
    bad = (
        f'[[plugins.rules.rule]]\nname = "a rule."\nmessage = "It matches. See verdict."\n{lines}\n'
    )
    bench.home.config.write_text(good + bad + rule(verdict="deny"))
    for reread in (bench.kernel.reload, bench.restart):
        await reread()

        (alert,) = bench.alerts
        assert alert.startswith(f"{bench.home.config}:{len(good.splitlines()) + 1 + line}: ")
        assert problem in alert
        assert (await call(bench, "mcp__jira__create")).decision == "deny"
        assert await bench.bash() == {}


def test_claude_code_lists_instead_of_deleting_and_a_saved_rule_applies_at_once(
    claude, enable, home
):
    def save_a_rule():
        with home.config.open("a") as config:
            config.write(rule(command="touch", verdict="deny"))
        wait_for(lambda: "deny" in claude.leverframe("check", "touch x").stdout)
        return shell("touch made")

    (claude.project / "build").mkdir()
    enable("rules", examples("rules.md"))
    played = claude.play(shell("rm -rf build"), save_a_rule, run=True)

    assert (claude.project / "build").exists()
    assert f"{claude.project}/build" in played.told[1]
    assert "Nothing was deleted" in played.told[1]
    assert not (claude.project / "made").exists()
