import shutil
import subprocess
import sys
import uuid

import pytest

from leverframe.shell import Shell
from leverframe_plugins.quality_gate.checks import Result
from leverframe_plugins.quality_gate.pairing import untested
from leverframe_plugins.quality_gate.runners import may_run_tests, runs_tests
from tests.support import payloads
from tests.support.model import shell, use

SERVICES = ("auth", "billing", "search")
GIT = "git -c user.name=dev -c user.email=dev@example.com"
ONLY_COMMANDS = "require_tests = false\nrequire_test_run = false\n"


class Agent:
    """Runs its commands for real, in the test's project."""

    def __init__(self, bench):
        self.bench = bench

    async def prompt(self):
        await self.bench.event("UserPromptSubmit", prompt="Go.")

    async def run(self, command):
        await self.bench.bash(command)
        subprocess.run(command, shell=True, cwd=self.bench.cwd, capture_output=True)
        await self.bench.result("", command=command)

    async def test(self):
        await self.bench.result("", command="pytest -q")

    async def finish(self):
        return (await self.bench.event("Stop")).reason


@pytest.fixture
async def agent(bench, project, switch_on):
    bench.cwd = project
    await switch_on("quality-gate")
    await (agent := Agent(bench)).prompt()
    return agent


@pytest.mark.parametrize("in_git", [True, False])
async def test_the_agent_is_told_exactly_what_is_still_missing(agent, project, in_git):
    if not in_git:
        shutil.rmtree(project / ".git")
    await agent.run("echo 1 > cart.py; echo 1 > tax.py; echo 1 > README.md")
    assert (await agent.finish()).splitlines()[1:] == [
        "- Add or update tests for cart.py, tax.py.",
        "- Run the tests: they have not run since your last edit.",
    ]
    await agent.run("echo 1 > test_cart.py")
    await agent.test()
    assert (await agent.finish()).splitlines()[1:] == ["- Add or update tests for tax.py."]
    await agent.run("sleep 0.02; echo import tax > test_cart.py")
    assert (await agent.finish()).count("\n- Run the tests") == 1
    await agent.test()
    assert await agent.finish() == ""


@pytest.mark.parametrize(
    "command",
    ["cat app.py", "make", "echo 1 > notes.md", "cp app.py a; echo 1 > app.py; mv a app.py"],
)
async def test_a_turn_that_changed_no_source_ends_freely_in_a_dirty_project(agent, command):
    await agent.run(command)

    assert await agent.finish() == ""


async def test_a_commit_hides_nothing_and_the_next_prompt_starts_afresh(bench, agent):
    await agent.run(f"echo 1 > cart.py; git add .; {GIT} commit -qm Cart")
    await bench.restart()
    assert "tests for cart.py." in await agent.finish()

    await agent.prompt()
    await agent.run("touch notes.txt")
    assert await agent.finish() == ""


async def test_it_gives_up_at_the_cap_and_says_so(bench, agent, switch_on):
    await switch_on("quality-gate", "max_forced_turns = 2")
    await agent.run("echo 1 > cart.py")

    assert [bool(await agent.finish()) for _ in range(3)] == [True, True, False]
    assert "gate unsatisfied" in bench.alerts[0]


async def test_only_new_failures_of_a_real_test_runner_count(agent, project, switch_on):
    (tests := project / "test_a.py").write_text("def test_old(): assert 0\ndef test_ok(): pass\n")
    command = f"{sys.executable} -m pytest -q --disable-plugin-autoload"
    await switch_on("quality-gate", f"{ONLY_COMMANDS}commands = [{command!r}]")
    await agent.run("(echo 'def test_more(): pass'; cat test_a.py) > a; mv a test_a.py")
    assert await agent.finish() == ""

    await agent.run(f"echo 'def test_new(): assert 1 > 2' >> {tests}")
    told = await agent.finish()
    assert ("test_a.py::test_new" in told, "test_old" in told) == (True, False)


async def test_a_new_warning_counts_though_the_command_succeeds(agent, project, switch_on):
    (project / "log").write_text("a.c:1:1: warning: unused x\n")
    await switch_on("quality-gate", f"{ONLY_COMMANDS}commands = ['cat log; echo >> ../runs']")
    await agent.run("cat log")
    assert not (project.parent / "runs").exists()

    await agent.run("printf 'a.c:9:1: warning: unused x\\na.c:2:1: warning: unused y\\n' > log")
    assert (await agent.finish()).endswith("warnings:\n    a.c:2:1: warning: unused y")


async def test_a_command_that_hangs_or_is_missing_is_reported(bench, agent, switch_on):
    commands = "commands = ['no-such-linter', '[ ! -e slow ] || sleep 600']\ntimeout_s = 1.5"
    await switch_on("quality-gate", commands)
    await agent.run("touch slow")

    assert "no longer finishes in time" in await agent.finish()
    (session,) = (await bench.controls.status())["sessions"]
    assert session["badges"] == {"quality-gate": "check cannot run"}


RUST = "fn one() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\n}\n"


@pytest.mark.parametrize(
    "start", [f"git add .; {GIT} commit -qm Lib", "true", "mv .git ../moved"], ids=str
)
async def test_tests_inside_a_rust_file_count_only_if_they_changed(agent, project, start):
    (project / "lib.rs").write_text(RUST)
    subprocess.run(start, shell=True, cwd=project, check=True)
    await agent.run("sed -i.bak s/one/two/ lib.rs")
    assert "tests for lib.rs." in await agent.finish()

    await agent.run("sed -i.bak s/old/new/ lib.rs")
    await agent.test()
    assert await agent.finish() == ""


async def test_an_edit_by_an_mcp_tool_counts(bench, agent, project):
    await bench.send(payloads.tool_event("PreToolUse", "mcp__files__write_file", {"path": "a.py"}))
    (project / "a.py").write_text("1")

    assert "tests for a.py." in await agent.finish()


@pytest.mark.parametrize(
    "output",
    [
        "/bin/bash: line 1: pytest: command not found",
        "/usr/bin/python3: No module named pytest",
        'npm error Missing script: "test"',
    ],
)
async def test_a_runner_that_is_missing_ran_no_tests(bench, agent, output):
    await agent.run("echo 1 > test_cart.py")
    await bench.result(output, command="pytest | tail")

    assert "Run the tests" in await agent.finish()


async def test_a_finding_is_known_by_its_words_as_well_as_its_place(agent, project, switch_on):
    (project / "log").write_text("F401 `os` is unused\n --> a.py:1:8\n")
    await switch_on("quality-gate", f"{ONLY_COMMANDS}commands = ['cat log; false']")
    await agent.run("printf 'F821 Undefined name\\n --> a.py:4:1\\n' > log")

    assert (await agent.finish()).endswith("F821 Undefined name --> a.py:4:1")


def test_an_old_failure_is_known_though_its_ids_and_times_differ():
    def failure(time):
        return Result(1, [f"FAILED a.py::x - no order {uuid.uuid4()} at 2027-01-02T{time}Z"])

    assert failure("10:00:07.250").news(failure("09:59:58.125").remembered()) == ""


def test_a_new_test_about_errors_is_no_new_failure():
    old = ["=== RUN   TestOld", "--- FAIL: TestOld (0.00s)"]
    new = ["=== RUN   TestParseError", "--- PASS: TestParseError (0.00s)"]

    assert Result(1, old + new).news(Result(1, old).remembered()) == ""


@pytest.mark.parametrize(
    ("source", "code", "test", "use"),
    [
        ("src/lib.rs", "pub fn total() {}", "tests/api.rs", "assert!(shop::total() > 0)"),
        ("util.go", "func (c *Cart) Total() {}", "main_test.go", "c.Total()"),
        ("shop/_impl.py", "def total(): ...", "tests/test_api.py", "assert shop.total()"),
        ("src/sum.js", "export const total = f", "test/api.js", "expect(total(1))"),
    ],
)
def test_a_test_that_names_no_file_counts_for_what_it_calls(tmp_path, source, code, test, use):
    files = {source: code, "other.py": "def other(): ...", "a/__init__.py": "from b import c"}
    for name, text in (files | {test: use}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    assert untested(list(files), [test], str(tmp_path)) == ["other.py"]


def test_fixing_some_failures_is_no_news():
    before = Result(1, ["FAILED a.py::x", "FAILED a.py::y", "2 failed in 0.1s"]).remembered()

    assert Result(1, ["FAILED a.py::y", "1 failed, 1 passed in 0.3s"]).news(before) == ""
    assert Result(0, ["2 passed in 0.3s"]).news(before) == ""


@pytest.mark.parametrize(
    ("sources", "tests", "bare"),
    [
        ("s/a/main.py s/b/main.py", "s/a/tests/test_main.py", "s/b/main.py"),
        ("s/a/main.py s/b/main.py", "tests/b/test_main.py", "s/a/main.py"),
        ("s/auth/api.py s/pay/db.py", "tests/test_auth.py", "s/pay/db.py"),
        ("pkg/a.py pkg/b.py", "pkg/tests/test_a.py", "pkg/b.py"),
        ("pkg/a.py pkg/b.py", "tests/pkg/test_a.py", "pkg/b.py"),
        (
            "src/main/UserService.java src/main/Pay.java",
            "src/test/UserServiceTest.java",
            "src/main/Pay.java",
        ),
        ("ui/cart/index.ts ui/nav/index.ts", "ui/cart/index.test.ts", "ui/nav/index.ts"),
        ("store/disk.go api/serve.go", "store/all_test.go", "api/serve.go"),
    ],
)
def test_a_test_counts_only_for_the_source_that_it_is_about(tmp_path, sources, tests, bare):
    for name in f"{sources} {tests}".split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("code")

    assert untested(sources.split(), tests.split(), str(tmp_path)) == [bare]


RUN_TESTS = (
    *("cd a && uv run pytest | tail", "python3 -m unittest discover", "python tests/test_a.py"),
    *("coverage run -m pytest", "python manage.py test", "npm run test:unit", "npm t", "ng test"),
    *("npx vitest run", "go test ./...", "cargo +nightly test", "make -C a test", "mvn package"),
    *("./gradlew :app:test", "vendor/bin/phpunit", "php artisan test", "bash run_tests.sh"),
    *("bash tests/run.sh", "script/test", "./ci.sh q"),
)
RUN_NONE = (
    *("echo pytest", "cat test_a.py", "npm install jest", "test -f a", "pytest --collect-only"),
    *("cargo check", "pip install pytest", "mvn package -DskipTests", "coverage report"),
)


@pytest.mark.parametrize("text", RUN_TESTS + RUN_NONE)
def test_commands_that_run_tests_are_recognised(text):
    own = ["./ci.sh q"] if "ci.sh" in text else []
    commands = Shell(home="/home").commands(text, "/")

    runs = may_run_tests(text, own) and any(runs_tests(each, own) for each in commands)
    assert runs == (text in RUN_TESTS)


def test_claude_code_is_pulled_back_adds_the_tests_and_then_finishes(claude, enable):
    for name in SERVICES:
        (folder := claude.project / "services" / name).mkdir(parents=True)
        (folder / "service.py").write_text("LIMIT = 1\n")
    subprocess.run(
        f"git add .; {GIT} commit -qm Services", shell=True, cwd=claude.project, check=True
    )
    run_tests = f"{sys.executable} -m pytest -q --disable-plugin-autoload"
    enable("quality-gate", f"commands = [{run_tests!r}]")

    def add_test(name):
        body = f"from services.{name}.service import LIMIT\ndef test_it(): assert LIMIT == 2\n"
        return use("Write", file_path=f"tests/test_{name}.py", content=body)

    played = claude.play(
        [shell(f"sed -i s/1/2/ services/{name}/service.py") for name in SERVICES],
        "Done.",
        add_test("auth"),
        "Done now.",
        [add_test("billing"), add_test("search")],
        shell(run_tests),
        "Really done.",
        allow="Bash,Write",
        run=True,
    )

    def named(told):
        return [name for name in SERVICES if f"services/{name}/service.py" in told]

    assert (named(played.told[2]), named(played.told[4])) == ([*SERVICES], ["billing", "search"])
    assert "3 passed" in played.told[6]
    assert (len(played.told), played.status) == (7, 0)
