"""What a hook can reach: its store, facts, history and settings."""

import asyncio
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from leverframe.core.errors import ExpiredContextError
from leverframe.engine import sessions
from tests.support.bench import hook, until


@pytest.fixture
def inside(bench):
    """Call a function with the context of a hook, and return what it returns."""

    async def run(function, plugin="a", extra="", pure=False, **fields):
        results = []
        record = hook(lambda call, ctx: results.append(function(ctx)), pure=pure, timeout_ms=60_000)
        await bench.plugin(plugin, record, extra=extra, version=os.urandom(4).hex())
        await bench.bash(**fields)
        await bench.controls.switch(
            "off", plugin=plugin, session=fields.get("session", "s1"), for_s=1
        )
        status, reason = dict(bench.runs())[plugin], bench.last["reason"]
        bench.now += 1
        return results[-1] if status == "ok" else reason

    return run


async def test_a_missing_key_is_nothing_none_deletes_and_a_counter_starts_at_zero(inside):
    def use(ctx):
        missing = ctx.store.get("k", str)
        ctx.store.set("k", "v")
        kept = ctx.store.get("k", str)
        ctx.store.set("k", None)
        return missing, kept, ctx.store.get("k", str), ctx.store.count("n"), ctx.store.add("n")

    assert await inside(use) == (None, "v", None, 0, 1)


async def test_a_get_is_typed_and_returns_a_copy(inside):
    def use(ctx):
        ctx.store.set("k", {"list": [1]})
        ctx.store.get("k", dict)["list"].append(2)
        return ctx.store.get("k", dict)

    assert await inside(use) == {"list": [1]}
    assert "`k` holds a dict, not a int" in await inside(lambda ctx: ctx.store.get("k", int))
    assert "not a JSON value" in await inside(lambda ctx: ctx.store.set("k", object()))


async def test_eight_writers_adding_a_thousand_each_reach_eight_thousand(bench, inside):
    def use(ctx):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: [ctx.store.add("n") for _ in range(1000)], range(8)))

    await inside(use)
    await bench.restart()
    assert await inside(lambda ctx: ctx.store.count("n")) == 8000


async def test_another_plugin_or_session_reads_nothing(inside):
    await inside(lambda ctx: ctx.store.set("k", "mine"))

    def read(ctx):
        return ctx.store.get("k", str)

    assert await inside(read) == "mine"
    assert await inside(read, session="other") is None
    assert await inside(read, plugin="b") is None


async def test_a_context_kept_past_its_call_refuses_to_work(inside):
    ctx, store, facts = await inside(lambda ctx: (ctx, ctx.store, ctx.facts))

    for use in (lambda: ctx.session, lambda: store.add("n"), lambda: facts.resolve("/")):
        with pytest.raises(ExpiredContextError):
            use()


async def test_a_context_used_after_a_reload_is_refused(bench):
    entered, release = asyncio.Event(), asyncio.Event()

    async def slow(call, ctx):
        entered.set()
        await release.wait()
        ctx.store.add("n")

    await bench.plugin("a", hook(slow, mandatory=True, timeout_ms=60_000))
    call = asyncio.create_task(bench.bash())
    await until(entered.is_set)
    await bench.plugin("a", hook(lambda *_: None), version="2")
    release.set()

    assert "the plugin was reloaded" in (await call).reason


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
async def test_a_context_refuses_to_work_in_a_fork(inside):
    def use(ctx):
        if (child := os.fork()) == 0:
            try:
                ctx.store.add("n")
            except ExpiredContextError:
                os._exit(7)
            os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    assert await inside(use) == 7


READS_PROJECT = '[permissions]\nread = ["$PROJECT"]'


async def test_facts_are_journalled_and_stay_within_the_permissions(bench, inside, project):
    (project / "out").symlink_to(project.parent)

    def ask(function):
        return inside(function, extra=READS_PROJECT, cwd=project)

    assert await ask(lambda ctx: ctx.facts.stat(f"{project}/app.py").size) == len("uncommitted\n")
    assert f"stat {project}/app.py" in bench.kernel.journal.detail(bench.last["id"])["facts"]
    assert await ask(lambda ctx: ctx.facts.glob(f"{project}/*/bin")) == ()
    for outside in (f"{project}/out/bin", f"{project}/../bin", f"{project}-other"):
        assert "PermissionError" in await ask(lambda ctx, path=outside: ctx.facts.stat(path))


async def test_a_pure_hook_leaves_the_loop_for_a_slow_fact_and_counts_once(inside, project):
    def use(ctx):
        count = ctx.store.add("n")
        try:
            unstaged = ctx.facts.git(str(project)).unstaged
        except BaseException:  # noqa: BLE001 - even a careless hook gets the real answer
            unstaged = None
        return count, unstaged, threading.current_thread() is threading.main_thread()

    assert await inside(use, extra=READS_PROJECT, pure=True, cwd=project) == (1, ("app.py",), False)


async def test_history_and_usage_survive_a_restart(bench, inside):
    await bench.event("UserPromptSubmit", prompt="go")
    await bench.bash("make", tool_use_id="1")
    await bench.result("", command="make", tool_use_id="1")
    await bench.restart()
    history, usage, run = await inside(lambda ctx: (ctx.history, ctx.usage, ctx.run))

    assert [(call.subject, call.ok, call.refused) for call in history] == [("make", True, False)]
    assert (usage.prompts, usage.tool_calls, run) == (1, 2, "s1:1")


async def test_an_idle_session_gives_up_its_history_and_gets_it_back(bench, inside):
    await bench.bash("make")
    bench.now += sessions.IDLE_S + 1
    for number in range(sessions.WITH_HISTORY):
        await bench.bash(session=f"other-{number}")

    assert not bench.kernel.sessions.get("s1").history.calls
    assert [call.subject for call in await inside(lambda ctx: ctx.history)] == ["make"]


async def test_an_artifact_is_masked_and_belongs_to_the_decision(bench, inside):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    path = Path(await inside(lambda ctx: ctx.artifact(f"token {key}"), pure=True))

    assert path.read_text().startswith("token [")
    assert key not in path.read_text()
    assert bench.last["artifacts"] == [path.name]


async def test_a_session_that_another_version_saved_keeps_its_abort(bench):
    await bench.bash()
    await bench.controls.abort("s1")
    bench.kernel.journal.db.execute(
        "UPDATE state SET value = json_set(value, '$.novelty', 1) WHERE key = 'session'"
    )
    await bench.restart()

    assert (await bench.bash()).ends_run


async def test_a_pure_hook_that_was_slow_leaves_the_loop_until_it_is_quick_again(bench):
    on_loop = []

    def sleeper(call, ctx):
        on_loop.append(threading.current_thread() is threading.main_thread())
        time.sleep(float(call.command))

    await bench.plugin("a", hook(sleeper, pure=True, timeout_ms=60_000))
    for seconds in ["0.03", "0.03"] + ["0"] * 10:
        await bench.bash(seconds)

    assert on_loop[:3] == [True, False, False]
    assert True in on_loop[3:]
