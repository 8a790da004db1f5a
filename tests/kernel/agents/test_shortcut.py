import asyncio
import functools
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe import abort, agents, annotate, ask, deny, inject
from leverframe.agents import Call, embedded
from leverframe.engine import sessions, shortcut
from leverframe.engine.clock import Clock
from tests.support.keys import github_token

LOOK = Call("bash", {"command": "ls"}, "look")


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """A busy machine must not push these calls off the shortcut."""
    monkeypatch.setattr(shortcut, "LONGEST_INLINE_MS", 30_000)


@pytest.fixture
def bare():
    with agents.in_process(defaults=False) as supervisor:
        yield supervisor


def pure(supervisor, **options):
    return supervisor.hook("tool.call.before", pure=True, **{"timeout_ms": 30_000} | options)


def without_times(record):
    hooks = [run | {"duration_ms": 0} for run in record["hooks"]]
    return record | {"time": 0, "phases": list(record["phases"]), "hooks": hooks}


def test_it_decides_and_records_as_the_usual_way_does(monkeypatch, user_home):
    token = github_token()
    calls = [
        LOOK,
        Call("bash", {"command": "rm -rf ~"}, "wipe"),
        Call("read_file", {"path": f"{token}.txt"}, "secret"),
        Call("write_file", {"path": "AGENTS.md", "content": "Remember."}, "memory"),
        Call("weather", {"city": "Oslo"}, "other"),
        Call("bash", {"command": "git status"}, "last"),
    ]

    def play():
        with agents.in_process() as supervisor:
            threads, seen = set(), []

            @pure(supervisor)
            def note(call, ctx):
                threads.add(threading.current_thread())
                ctx.store.add("calls")

            @supervisor.hook("run.complete.before")
            def tally(event, ctx):
                seen.extend((ctx.usage, ctx.history, ctx.store.count("calls")))

            with supervisor.session("one", cwd=user_home) as session:
                refusals = [session.before_tool(call).refusal for call in calls]
                session.finish()
            records = list(map(without_times, supervisor.records()))
        for record in records:
            record["subject"] = record["subject"].rpartition(":")[0] or record["subject"]
        return threading.current_thread() in threads, refusals, seen, records

    short, *story = play()
    monkeypatch.setattr(shortcut.Shortcut, "passes", lambda *_: False)

    assert [not short, *story] == list(play())
    assert short
    assert token not in str(story[-1])


@pytest.mark.parametrize(
    ("then", "said"),
    [
        (lambda ctx: deny("No."), "No."),
        (lambda ctx: 1 / 0, "ZeroDivisionError"),
        (lambda ctx: next(iter(())), "StopIteration"),
        (lambda ctx: "fine", "not a verdict"),
        (lambda ctx: ctx.artifact("slow work") and None, ""),
    ],
)
def test_any_word_from_a_hook_undoes_the_try(bare, then, said):
    counts = []

    @pure(bare, mandatory=True)
    def count(call, ctx):
        counts.append((ctx.store.add("calls"), ctx.usage.tool_calls))
        return then(ctx)

    with bare.session() as session:
        refusal = session.before_tool(LOOK).refusal

    assert (said in refusal, bool(refusal)) == (True, bool(said))
    assert len(counts) > 1
    assert set(counts) == {(1, 1)}


def test_a_signal_handler_can_end_the_program_during_a_hook(bare):
    pure(bare)(lambda call, ctx: signal.raise_signal(signal.SIGUSR1))
    usual = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(15))
    try:
        with pytest.raises(SystemExit, match="15"), bare.session() as session:
            session.before_tool(LOOK)
    finally:
        signal.signal(signal.SIGUSR1, usual)


def test_an_overrun_fails_the_hook(bare):
    pure(bare, timeout_ms=1, mandatory=True)(lambda call, ctx: time.sleep(0.01))

    with bare.session() as session:
        assert "more than 1 ms" in session.before_tool(LOOK).refusal


def test_an_abort_and_a_new_hook_are_not_passed_by(bare):
    pure(bare)(lambda call, ctx: abort("Enough.") if call.command == "stop" else None)
    with bare.session() as session:
        assert session.before_tool(LOOK).refusal == ""
        bare.hook("tool.execute.before")(lambda call, ctx: deny("Later."))
        assert "Later." in session.before_tool(LOOK).refusal
    with agents.in_process(defaults=False) as other:
        pure(other)(lambda call, ctx: abort("Enough.") if call.command == "stop" else None)
        with other.session() as session:
            session.before_tool(LOOK)
            for call in (Call("bash", {"command": "stop"}), LOOK):
                with pytest.raises(agents.AbortedError, match="Enough"):
                    session.before_tool(call)


def test_a_policy_that_cannot_be_read_is_not_passed_by(home):
    home.prepare()
    home.config.with_name("policy.toml").write_text("[[locks")

    with agents.in_process(defaults=False) as supervisor, supervisor.session() as session:
        assert all("policy.toml" in session.before_tool(LOOK).refusal for _ in range(3))


def test_a_context_expires_and_a_hook_cannot_wait_for_itself(bare):
    contexts = []

    @pure(bare, mandatory=True)
    def nosy(call, ctx):
        contexts.append(ctx)
        if call.command == "records":
            bare.records()

    with bare.session() as session:
        session.before_tool(LOOK)
        with pytest.raises(agents.LeverframeError, match="after its call had ended"):
            contexts[0].session  # noqa: B018
        assert "app/nosy" in session.before_tool(Call("bash", {"command": "records"})).refusal


async def test_records_keep_their_order_and_their_bound():
    with agents.in_process(defaults=False, keep_mb=0.5) as supervisor:
        async with supervisor.async_session() as session:
            for number in range(300):
                await session.before_tool(Call("bash", {"command": f"echo {number}"}))
            await session.prompt("And now?")
            await session.before_tool(LOOK)
            newest, kept = supervisor.records(3), supervisor.records()

    assert [record["subject"] for record in newest] == ["echo 299", "And now?", "ls"]
    assert 30 < len(kept) < 100


def cancelled():
    raise asyncio.CancelledError


ANSWERS = [
    lambda: deny("No."),
    lambda: ask("Sure?"),
    lambda: abort("Enough."),
    lambda: annotate(seen=True),
    lambda: inject("Mind that."),
    lambda: 1 / 0,
    lambda: False,
    cancelled,
]


def play_at_random(seed, folder):
    """What a program can see of random hooks and steps, and whether any took the shortcut."""
    dice, seen, threads = random.Random(seed), [], set()

    def make_hook(every, answer):
        def hook(call, ctx):
            threads.add(threading.current_thread())
            number = ctx.store.add("calls") + ctx.usage.tool_calls + len(ctx.history)
            return None if number % every else answer()

        return hook

    def tally(event, ctx):
        seen.append((ctx.usage, ctx.history, ctx.store.count("calls")))

    with agents.in_process(defaults=False, on_ask=lambda _: bool(seed % 2)) as supervisor:
        supervisor.hook("run.complete.before")(tally)
        sessions = [supervisor.session(name, cwd=folder) for name in "ab"]
        for number in range(80):
            session, step = dice.choice(sessions), dice.random()
            name, key = dice.choice([("bash", "command"), ("read", "path"), ("write", "path")])
            call = Call(name, {key: dice.choice(["a", "b", "AGENTS.md"])}, str(number))
            try:
                if step < 0.05 or not number:
                    supervisor.hook(
                        dice.choice(["tool.call.before", "tool.execute.before"]),
                        tools=dice.choice([(), "shell", "write"]),
                        priority=dice.randrange(3),
                        mandatory=dice.random() < 0.5,
                        timeout_ms=dice.choice([20_000, 30_000]),
                        pure=True,
                    )(make_hook(dice.randrange(5, 15), dice.choice(ANSWERS)))
                elif step < 0.15:
                    seen.append(session.prompt("Go on."))
                elif step < 0.25:
                    seen.append(session.finish())
                else:
                    seen.append(check := session.before_tool(call))
                    if step < 0.5:
                        session.after_tool(check, ok=step < 0.4)
            except agents.RefusedError as error:
                seen.append(str(error))
        for record in supervisor.records():
            runs = [(run["hook"], run["status"], run["verdict"]) for run in record.get("hooks", ())]
            seen.append((runs, *map(record.get, ("id", "kind", "session", "applied", "call"))))
    return threading.current_thread() in threads, seen


@pytest.mark.parametrize("seed", range(6))
def test_random_hooks_and_calls_fare_the_same_either_way(seed, monkeypatch, user_home):
    short, story = play_at_random(seed, user_home)
    monkeypatch.setattr(shortcut.Shortcut, "passes", lambda *_: False)

    assert play_at_random(seed, user_home) == (False, story)
    assert short


def test_threads_on_both_ways_lose_no_count_and_no_record(bare):
    seen = []
    pure(bare)(lambda call, ctx: (ctx.store.add("calls") % 7 == 0 and deny("No.")) or None)
    bare.hook("run.complete.before")(lambda event, ctx: seen.append(ctx.usage.tool_calls))

    with bare.session() as session, ThreadPoolExecutor(8) as threads:
        checks = list(threads.map(session.before_tool, [LOOK] * 700))
        session.finish()

    assert (seen, sum(bool(check.refusal) for check in checks)) == ([700], 100)
    assert [record["id"] for record in bare.records()] == list(range(1, 704))


def test_an_interrupt_at_any_moment_leaves_the_kernel_working():
    program = """
import signal
from leverframe import agents
signal.signal(signal.SIGALRM, signal.default_int_handler)
with agents.in_process(defaults=False) as supervisor, supervisor.session() as session:
    session.before_tool(call := agents.Call("weather"))
    for number in range(500):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.0005 + number / 1e6)
            for _ in range(1000):
                session.before_tool(call)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            pass
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_a_history_that_was_given_up_is_recalled_on_the_kernels_thread(bare, monkeypatch):
    monkeypatch.setattr(sessions, "WITH_HISTORY", 1)
    monkeypatch.setattr(sessions, "IDLE_S", -60)
    seen = []
    pure(bare)(lambda call, ctx: seen.append(len(ctx.history)))

    with bare.session() as session:
        session.before_tool(LOOK)
        with bare.session():
            pass
        assert session.before_tool(LOOK).refusal == ""

    assert seen == [0, 1]


def test_a_clock_that_goes_back_is_dealt_with_on_the_kernels_thread(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(
        embedded, "Kernel", functools.partial(embedded.Kernel, clock=Clock(wall=lambda: now[0]))
    )
    with agents.in_process(defaults=False) as supervisor, supervisor.session() as session:
        now[0] -= 3600
        assert session.before_tool(LOOK).refusal == ""
        session.prompt("Go on.")

        assert any("clock went back" in each.get("text", "") for each in supervisor.records())
