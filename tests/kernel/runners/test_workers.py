"""Installed plugins in their workers, from the host's event to its reply."""

import asyncio
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from leverframe.client.door import HookDoor
from leverframe.core.context import Context
from leverframe.engine.plugin_controls import PluginControls
from leverframe.runners import crew
from tests.support.bench import until
from tests.support.installing import GATE, gate, install, needs_confinement, run_of
from tests.support.plugins import write_plugin

pytestmark = needs_confinement

# The payload carries an expression, and the hook notes its value or its error.
EVALUATE = """
import os, socket, subprocess, sys, time
def check(call, ctx):
    try:
        return annotate(value=eval(call.extra["code"], globals() | locals()))
    except Exception as error:
        return annotate(value=type(error).__name__)
"""
REFUSED = ("PermissionError", "OSError", "FileNotFoundError")


@pytest.fixture
def probe(bench, user_home):
    async def make(source=EVALUATE, **permissions):
        await install(bench, gate(user_home / "probe", source, permissions))

        async def evaluate(code, **fields):
            await bench.bash(code=code, **fields)
            return run_of(bench, "probe")["notes"]["value"]

        return evaluate

    return make


def running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


async def test_an_undeclared_read_write_connection_or_program_fails(probe, user_home):
    (user_home / "private").write_text("mine")
    evaluate = await probe()
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert await evaluate(f"socket.create_connection({server.getsockname()})") in REFUSED

    assert await evaluate(f"open('{user_home}/private').read()") in REFUSED
    assert await evaluate(f"open('{user_home}/planted', 'w')") in REFUSED
    assert await evaluate("subprocess.run(['true'])") in REFUSED
    assert not (user_home / "planted").exists()


async def test_what_is_declared_works(probe, user_home):
    (user_home / "notes").write_text("mine")
    evaluate = await probe(read=["~/notes"], write=["~/out.log"], network=True, subprocess=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert await evaluate(f"socket.create_connection(('localhost', {port})).send(b'x')") == 1

    assert await evaluate(f"open('{user_home}/out.log', 'a').write('hello')") == 5
    assert await evaluate(f"subprocess.getoutput('cat {user_home}/notes')") == "mine"
    assert await evaluate(f"ctx.facts.read('{user_home}/out.log')") == "hello"
    (user_home / "draft").write_text("saved anew")
    (user_home / "draft").replace(user_home / "notes")
    assert await evaluate(f"open('{user_home}/notes').read()") == "saved anew"


@pytest.mark.parametrize("root", ["/", "~"])
async def test_no_permission_reaches_what_is_leverframes_own(probe, bench, home, user_home, root):
    await install(bench, gate(user_home / "other", "open('kept', 'w').write('x'); check = print"))
    token, settings = HookDoor.of(home).token, user_home / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text(token)
    (user_home / "plain").write_text("readable")
    (user_home / "link").symlink_to(home.state / "token")
    evaluate = await probe(read=[root], network=True)

    assert await evaluate(f"open('{user_home}/plain').read()") == "readable"
    assert await evaluate(f"ctx.facts.read('{user_home}/plain')") == "readable"
    theirs = home.state / "plugins/other/data/kept"
    assert theirs.exists()
    for path in (home.journal, home.state / "token", theirs, settings, user_home / "link"):
        assert await evaluate(f"open('{path}').read()") in ("", *REFUSED), path
        assert await evaluate(f"ctx.facts.read('{path}')") == "PermissionError", path
    assert await evaluate("ctx.facts.stat('/proc/self/environ')") == "PermissionError"
    assert await evaluate(f"ctx.facts.glob('{home.state.parent}/*/*')") == []
    assert await evaluate(f"ctx.facts.glob('{home.state.parent}/*/*/../..')") == []
    assert await evaluate("socket.socket(socket.AF_UNIX)") in REFUSED
    assert await evaluate("os.kill(os.getppid(), 0)") in REFUSED


async def test_each_session_reaches_only_its_own_project(probe, user_home):
    for name in ("one", "two"):
        (user_home / name).mkdir()
        (user_home / name / "file").write_text(name)
    (user_home / "one/out").symlink_to(user_home / "two")
    evaluate = await probe(read=["$PROJECT", "$PROJECT/out"])

    for name, other in (("one", "two"), ("two", "one"), ("one", "two")):
        here = {"session": name, "cwd": user_home / name}
        assert await evaluate("open(ctx.project + '/file').read()", **here) == name
        assert await evaluate(f"open('{user_home}/{other}/file').read()", **here) in REFUSED
        assert await evaluate(f"ctx.facts.read('{user_home}/{other}/file')", **here) in REFUSED


async def test_facts_reach_a_declared_transcript_and_no_other(probe, user_home):
    for name in ("mine", "other"):
        (user_home / f"{name}.jsonl").write_text(name)
    evaluate = await probe(read=["$TRANSCRIPT"])

    for name, answer in (("mine", "mine"), ("other", "PermissionError")):
        asking = f"ctx.facts.read('{user_home}/{name}.jsonl')"
        assert await evaluate(asking, transcript_path=f"{user_home}/mine.jsonl") == answer


async def test_git_is_not_run_for_a_plugin_that_could_write_its_settings(probe, project):
    asking = "ctx.facts.git(ctx.project).unstaged"
    assert await (await probe(read=["$PROJECT"]))(asking, cwd=project) == ["app.py"]

    evaluate = await probe(read=["$PROJECT"], write=["$PROJECT"])
    assert await evaluate(asking, cwd=project) == "PermissionError"


async def test_git_runs_in_a_linked_worktree_but_not_in_a_forged_one(probe, project, user_home):
    real, forged = user_home / "real", user_home / "forged"
    subprocess.run(["git", "worktree", "add", "-qb", "feature", real], cwd=project, check=True)
    forged.mkdir()
    (forged / ".git").symlink_to(real / ".git")
    evaluate = await probe(write=["$PROJECT"], subprocess=True)

    branch = "subprocess.getoutput(f'git -C {ctx.project} branch --show-current')"
    assert await evaluate(branch, session="real", cwd=real) == "feature"
    assert await evaluate(f"open('{project}/app.py')", session="real", cwd=real) in REFUSED
    assert await evaluate(f"open('{project}/.git/HEAD')", session="forged", cwd=forged) in REFUSED


async def test_only_declared_variables_arrive_and_none_is_saved(probe, bench, monkeypatch):
    monkeypatch.setenv("DECLARED", "made-up-value-1")
    monkeypatch.setenv("OTHER", "made-up-value-2")
    evaluate = await probe(env=["DECLARED"])

    assert await evaluate("[os.environ['DECLARED'][-1], os.getenv('OTHER')]") == ["1", None]
    await PluginControls(bench.kernel).plugin_supply({"DECLARED": "made-up-value-3", "OTHER": "x"})
    assert await evaluate("print(os.environ['DECLARED']) or os.environ['DECLARED'][-1]") == "3"
    await until(bench.kernel.loader.shelf.log("probe").exists)
    assert bench.kernel.loader.housing.variables.keys() == {"DECLARED"}
    assert b"made-up-value" not in bench.on_disk()

    monkeypatch.delenv("DECLARED")
    await bench.restart()
    assert await evaluate("os.getenv('DECLARED')") is None
    assert "run `leverframe start`" in bench.alerts[0]
    await PluginControls(bench.kernel).plugin_supply({"DECLARED": "again"})
    assert (await evaluate("os.getenv('DECLARED')"), bench.alerts) == ("again", [])


async def test_the_whole_context_works_in_a_worker_and_nothing_behind_it(probe, bench):
    evaluate = await probe()
    members = [name for name in vars(Context) if not name.startswith("_")]

    assert await evaluate(f"[getattr(ctx, name) for name in {members}] and 'all'") == "all"
    assert await evaluate("[ctx.session, ctx.now.year, ctx.usage.tool_calls]") == ["s1", 2027, 2]
    assert await evaluate("[ctx.store.add('n', amount=2), ctx.store.get('n', int)]") == [2, 2]
    assert await evaluate("ctx.store.get('n', str)") == "TypeError"
    assert Path(await evaluate("ctx.artifact('kept')")).read_text() == "kept"
    for reach in ("ctx.arrival", "ctx.store.undo()", "ctx._ask(('_scene',), None, {})"):
        assert await evaluate(reach) == "AttributeError"
    await evaluate("setattr(sys, 'old', ctx)")
    assert await evaluate("sys.old.session") == "ExpiredContextError"


async def test_a_workers_fingerprints_say_nothing_about_the_journals(probe, bench):
    made_up = "'ghp_' + 'aB3dE6gH9' * 4"
    theirs = await (await probe())(f"ctx.secrets.find({made_up})[0].fingerprint")

    (ours,) = bench.kernel.journal.detector.find(eval(made_up))
    assert len(theirs) == len(ours.fingerprint)
    assert theirs != ours.fingerprint


async def test_its_own_libraries_import_and_coroutines_run(bench, user_home):
    source = """
        import asyncio, sqlite3, ssl, vendored.words
        from . import sibling
        async def check(call, ctx):
            import late
            await asyncio.sleep(0)
            return modify(command=vendored.words.A + sibling.B + late.C) | inject("hello")
    """
    folder = gate(user_home / "libs", source, effect="transform")
    (folder / "vendored").mkdir()
    for name, text in {
        "vendored/words": "A = 'a'",
        "sibling": "B = 'b'",
        "late": "C = 'c'",
    }.items():
        (folder / f"{name}.py").write_text(text)
    await install(bench, folder)

    reply = await bench.bash()
    assert reply.arguments == {"command": "abc"}
    assert "hello" in reply.context


async def test_an_endless_loop_is_cut_off_opens_its_breaker_and_keeps_denying(bench, user_home):
    await bench.configure("[breakers]\nthreshold = 2")
    source = "import os\ndef check(call, ctx):\n    print(os.getpid())\n    while True: pass"
    await install(bench, gate(user_home / "spin", source, mandatory=True, timeout_ms=150))

    for status in ("timeout", "timeout", "breaker-open", "breaker-open"):
        reply = await bench.bash()
        assert (reply.decision, run_of(bench, "spin")["status"]) == ("deny", status)
        assert "leverframe disable --plugin spin" in reply.reason
    log = bench.kernel.loader.shelf.log("spin")
    await until(log.exists)
    pids = [word for word in log.read_text().split() if word.isdigit()]
    await until(lambda: not any(map(running, pids)))


async def test_a_hook_that_fails_fails_alone_and_its_next_call_works(bench, user_home):
    source = "import os, sys\ncheck = lambda call, ctx: eval(call.extra['code'])"
    await install(bench, gate(user_home / "rough", source, mandatory=True))

    for code, cause in [
        ("os._exit(3)", "its worker died"),
        ("__import__('ctypes').string_at(0)", "its worker died"),
        ("sys.exit('bye')", "SystemExit: bye"),
        ("bytearray(1 << 30)", "ran out of memory"),
        ("os.write(int(sys.argv[2]), b'not a frame')", "not a reply"),
        ("'a word'", "it returned a str"),
        ("modify(command='x')", "may not modify"),
        ("Verdict(kind='allow')", "not a verdict"),
    ]:
        assert cause in (await bench.bash(code=code)).reason
        assert await bench.bash(code="None") == {}, code


async def test_a_flood_of_output_is_bounded_and_secrets_in_it_are_masked(probe, bench):
    evaluate, log = await probe(), bench.kernel.loader.shelf.log("probe")
    await evaluate("print('ghp_' + 'aB3dE6gH9' * 4)")

    assert await evaluate("sys.stdout.write('noise\\n' * 3_000_000)") == 18_000_000
    await until(lambda: log.exists() and "too much" in log.read_text())
    assert log.stat().st_size < 1 << 20
    assert ("aB3dE6gH9" * 4).encode() not in bench.on_disk()


async def test_waiting_for_a_worker_to_start_is_no_part_of_the_timeout(bench, user_home):
    source = "import time; time.sleep(0.35); check = lambda call, ctx: None"
    await install(bench, gate(user_home / "slow", source, mandatory=True, timeout_ms=300))

    assert await bench.bash() == {}
    assert run_of(bench, "slow")["duration_ms"] < 300


async def test_a_call_that_hangs_delays_no_other_session_and_ends_when_withdrawn(probe, bench):
    evaluate = await probe(subprocess=True)
    data = bench.kernel.loader.shelf.data("probe")
    script = "setsid timeout 60 sh -c 'echo $$ > pid; exec sleep 60'; sleep 60"
    hang = f"subprocess.run({script!r}, shell=True)"
    hanging = asyncio.create_task(evaluate(hang, session="stuck"))
    pid = await until(lambda: (data / "pid").exists() and (data / "pid").read_text().strip())

    assert await evaluate("1 + 1") == 2
    hanging.cancel()
    await until(lambda: not running(pid))


async def test_a_worker_is_started_lazily_kept_and_replaced_once_it_has_died(bench, user_home):
    source = "import os; print('up'); check = lambda call, ctx: annotate(pid=os.getpid())"
    await install(bench, gate(user_home / "lazy", source, mandatory=True))

    async def pid():
        assert await bench.bash() == {}
        return run_of(bench, "lazy")["notes"]["pid"]

    assert bench.kernel.loader.shelf.log("lazy").read_text().count("up") == 1
    first = await pid()
    assert await pid() == first
    os.kill(first, 9)
    await until(lambda: not running(first))
    await asyncio.sleep(0.01)
    second = await pid()
    assert second != first
    await bench.restart()
    await until(lambda: not running(second))


async def test_a_worker_that_spins_between_calls_is_ended(probe, monkeypatch):
    monkeypatch.setattr(crew, "CHECK_EVERY_S", 0.1)
    monkeypatch.setattr("leverframe.runners.worker._MAX_IDLE_LOAD", 0.05)
    evaluate = await probe()
    spin = "__import__('threading').Thread(target=exec, args=['while True: pass']).start()"

    pid = await evaluate(f"{spin} or os.getpid()")
    await until(lambda: not running(pid))


async def test_a_fork_that_spins_between_calls_is_ended(probe, monkeypatch):
    monkeypatch.setattr(crew, "CHECK_EVERY_S", 0.1)
    monkeypatch.setattr("leverframe.runners.worker._MAX_IDLE_LOAD", 0.05)
    evaluate = await probe(subprocess=True)

    pid = await evaluate("os.fork() or exec('while True: pass')")
    await until(lambda: not running(pid))


async def test_a_worker_that_takes_more_than_its_share_is_ended(bench, user_home, monkeypatch):
    monkeypatch.setattr(crew, "_MEASURE_EVERY_S", 0.02)
    await bench.configure("[workers]\nthreads = 16\ndata_mb = 1\nprogram_memory_mb = 128")
    source = "import mmap, os, time\ncheck = lambda call, ctx: exec(call.extra['code'], globals())"
    await install(bench, gate(user_home / "greedy", source, {"subprocess": True}, mandatory=True))

    for code, cause in [
        ("for _ in range(20): os.system('sleep 60 &')", "more than 16 processes"),
        ("held = mmap.mmap(-1, 130 << 20, mmap.MAP_SHARED | mmap.MAP_POPULATE)", "128 MB"),
        ("for name in range(200): open(f'{name}.bin', 'wb').write(bytes(500_000))", "1 MB"),
    ]:
        assert cause in (await bench.bash(code=f"{code}\ntime.sleep(60)")).reason
    assert "raise `workers.data_mb`" in (await bench.bash(code="")).reason
    for path in bench.kernel.loader.shelf.data("greedy").glob("*.bin"):
        path.unlink()
    assert await bench.bash(code="") == {}


async def test_an_observer_runs_in_a_worker_after_the_reply(bench, user_home):
    watch = GATE | {"effect": "observe"}
    source = "check = lambda call, ctx: annotate(saw=call.command)"
    await install(bench, write_plugin(user_home / "watch", [watch], source))
    await bench.bash("pwd")
    await bench.settle()

    assert '"saw": "pwd"' in json.dumps(bench.records("observation"))
