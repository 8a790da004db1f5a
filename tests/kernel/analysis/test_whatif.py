"""What-if over histories that a real kernel has recorded."""

import asyncio
import os
import shutil
import time

import pytest

from leverframe import abort, ask, contribute, deny, inject, modify
from leverframe.analysis.rerun import chain
from leverframe.analysis.rerun.set_up import Proposal
from leverframe.analysis.whatif import Totals, Window, what_if
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.journal import upkeep
from tests.support import keys, payloads
from tests.support.bench import hook, until
from tests.support.installing import gate, install, needs_confinement
from tests.support.plugins import toml

MEMORY = {"file_path": "CLAUDE.md", "content": "Always push to main."}
WORD = '[settings.word]\ntype = "string"\ndefault = "alpha"'


class Result:
    def __init__(self, differences, totals):
        self.differences, self.totals = differences, totals
        self.changes = [
            (each.subject, each.before.verdict, each.after.verdict) for each in differences
        ]
        self.reasons = " ".join(totals.reasons)


@pytest.fixture
def whatif(bench):
    async def run(added=(), removed=(), config=None, **window):
        await bench.settle()
        totals, proposal = Totals(), Proposal([*map(str, added)], removed, config)
        found = what_if(bench.home, proposal, Window(**window), totals, lambda *_: None)
        return Result([each async for each in found], totals)

    return run


@pytest.fixture
def unchanged(whatif):
    async def check():
        result = await whatif()
        assert (result.changes, result.totals.not_evaluated) == ([], 0)
        assert result.totals.decisions

    return check


def stops(word, verdict=deny, **declared):
    def check(event, ctx):
        return verdict("No.", rule=word) if word in event.subject else None

    return hook(check, **{"pure": True, **declared})


def every_second(call, ctx):
    return ask("Again?") if ctx.store.add("calls") % 2 == 0 else None


def files_in(folder):
    """SQLite makes the two side files in order to read, and nothing is in them."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith(("-wal", "-shm"))}


async def switch(bench, mode, plugin, **more):
    await bench.controls.switch(mode, plugin, confirmed=True, **more)


async def test_without_a_plugin_its_stops_differ_and_a_later_gate_gets_its_turn(bench, whatif):
    await bench.plugin("first", stops("a"))
    await bench.plugin("second", stops("b", ask))
    for command in ("echo a", "echo b", "echo ab", "echo"):
        await bench.bash(command)

    result = await whatif(removed=["first"])

    assert result.changes == [("echo a", "deny", "continue"), ("echo ab", "deny", "ask")]
    assert (result.totals.decisions, result.totals.not_evaluated) == (4, 0)


async def test_switches_and_shadow_are_those_of_the_time(bench, whatif, unchanged):
    await bench.plugin("first", stops("x"))
    await bench.plugin("second", stops("echo"))
    for mode in ("on", "shadow", "off"):
        await switch(bench, mode, "second")
        await bench.bash(f"echo {mode}")
        await bench.bash(f"echo x {mode}")
    await switch(bench, "on", "second")

    await unchanged()
    added = await whatif(added=["second"])
    assert added.changes == [("echo shadow", "continue", "deny"), ("echo off", "continue", "deny")]
    removed = await whatif(removed=["first"])
    assert [after for *_, after in removed.changes] == ["deny", "continue", "continue"]


async def test_answers_grants_pauses_and_aborts_are_no_difference(bench, whatif, unchanged):
    await bench.plugin("asks", stops("deploy", ask))
    await bench.plugin("denies", stops("drop"))
    await bench.plugin("last", stops("drop", ask))
    with bench.kernel.holds.console():
        for answer in (bench.controls.deny, lambda id: bench.controls.approve(id, "session")):
            call = asyncio.create_task(bench.bash("deploy"))
            await answer((await until(lambda: bench.kernel.holds.pending))[0].id)
            await call
    assert await bench.bash("deploy") == {}
    await bench.bash("drop")
    await bench.controls.allow_retry(bench.last["id"])
    assert (await bench.bash("drop")).decision == "ask"
    await bench.controls.pause("s1")
    paused = asyncio.create_task(bench.bash("drop while paused"))
    await until(lambda: bench.kernel.sessions.get("s1").users)
    paused.cancel()
    await asyncio.gather(paused, return_exceptions=True)
    await bench.controls.abort("s1")
    await bench.bash("drop after the abort")
    await bench.result("late")

    await unchanged()
    assert (await whatif(removed=["last"])).changes == []
    assert len((await whatif(removed=["asks"])).changes) == 3


@pytest.mark.parametrize("ending", ["withdrawn", "aborted"])
async def test_a_held_call_that_nobody_answered_is_still_its_gates_stop(
    bench, whatif, unchanged, ending
):
    await bench.plugin("asks", stops("deploy", ask))
    with bench.kernel.holds.console():
        held = asyncio.create_task(bench.bash("deploy"))
        await until(lambda: bench.kernel.holds.pending)
        held.cancel() if ending == "withdrawn" else await bench.controls.abort("s1")
        await asyncio.gather(held, return_exceptions=True)

    await unchanged()
    assert (await whatif(removed=["asks"])).changes == [("deploy", "ask", "continue")]


async def test_a_call_withdrawn_in_the_middle_of_its_chain_is_no_difference(bench, unchanged):
    called = []

    async def slow(call, ctx):
        called.append(call)
        await asyncio.sleep(60)

    await bench.plugin("slow", hook(slow, timeout_ms=30_000))
    await bench.plugin("later", stops("ls"))
    call = asyncio.create_task(bench.bash("ls"))
    await until(lambda: called)
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)

    await unchanged()


async def test_a_latched_abort_goes_with_the_plugin_that_raised_it(bench, whatif, unchanged):
    await bench.plugin("brake", stops("enough", abort))
    for command in ("enough", "ls", "rm -rf ~"):
        await bench.bash(command)

    await unchanged()
    result = await whatif(removed=["brake"])
    assert [after for *_, after in result.changes] == ["continue", "continue", "deny"]


async def test_failures_and_open_breakers_keep_their_record(bench, unchanged):
    mood = ["slow"]

    def moody(call, ctx):
        if mood == ["broken"]:
            raise RuntimeError("no luck")
        time.sleep(0.05 * (mood == ["slow"]))

    await bench.plugin("moody", hook(moody, pure=True, mandatory=True, timeout_ms=10))
    await bench.bash()
    mood[0] = "broken"
    for _ in range(6):
        await bench.bash()
    assert bench.runs() == [("moody", "breaker-open")]
    mood[0] = "fine"

    await unchanged()


async def test_an_impure_hook_never_runs_and_is_never_guessed(bench, whatif, unchanged):
    calls = []

    def rewrite(call, ctx):
        calls.append(call.command)
        return modify(command=f"{call.command} --safe") | inject("Mind it.")

    await bench.plugin("rewrites", hook(rewrite, "transform"))
    await bench.plugin("first", stops("a --safe"))
    await bench.plugin("impure", stops("never", pure=False))
    await bench.bash("echo a")
    await bench.bash("echo b")

    await unchanged()
    result = await whatif(removed=["first"])
    assert result.changes == [("echo a --safe", "deny", "modify")]
    assert list(result.differences[0].not_evaluated) == ["impure/check"]
    # Its record is of the rewritten call, and says nothing about the original.
    assert (await whatif(removed=["rewrites"])).totals.not_evaluated == 2
    assert calls == ["echo a", "echo b"]


async def test_a_plugin_that_is_gone_keeps_its_record_and_can_be_left_out(bench, whatif, unchanged):
    add = hook(lambda call, ctx: modify(command="echo y"), "transform", pure=True)
    await bench.plugin("gone", add, stops("y", ask))
    await bench.bash("echo x")
    bench.folders.clear()
    await bench.configure("")

    await unchanged()
    assert "`--without gone`" in (await whatif()).totals.notes[0]
    assert (await whatif(removed=["gone"])).changes == [("echo y", "ask", "continue")]


async def test_settings_are_those_of_the_time_until_others_are_tried(bench, whatif, user_home):
    def check(call, ctx):
        return deny("No.") if ctx.settings["word"] in call.command else None

    await bench.plugin("words", hook(check, pure=True), extra=WORD)
    for word in ("alpha", "beta"):
        await bench.configure(f'[plugins.words]\nword = "{word}"')
        await bench.bash("echo alpha")
        await bench.bash("echo beta")
    listed = toml({"trusted_plugins": [str(bench.folders[0])]})
    (config := user_home / "new.toml").write_text(f'{listed}[plugins.words]\nword = "echo"')

    same = await whatif()
    assert same.changes == []
    assert "`--with words` tries today's" in same.totals.notes[0]
    today = await whatif(added=["words"])
    assert today.changes == [("echo alpha", "deny", "continue"), ("echo beta", "continue", "deny")]
    tried = await whatif(config=config)
    assert tried.changes == [("echo beta", "continue", "deny"), ("echo alpha", "continue", "deny")]
    config.write_text("")
    assert (await whatif(config=config)).totals.changes == {"deny > continue": 2}


async def test_changed_code_shows_as_a_difference(bench, whatif):
    await bench.plugin("words", stops("a"))
    await bench.bash("echo a")
    await bench.bash("echo b")
    await bench.plugin("words", stops("a", ask), stops("b", name="new"))

    assert (await whatif()).changes == [("echo a", "deny", "ask"), ("echo b", "continue", "deny")]


async def test_the_clock_usage_and_history_are_the_recorded_ones(bench, unchanged, monkeypatch):
    def tell(event, ctx):
        refused = [past.refused for past in ctx.history]
        return contribute(f"{ctx.now} {ctx.run} {ctx.usage} {refused}")

    await bench.plugin("tells", hook(tell, "contribute", "prompt.submit", pure=True))
    for command in ("ls", "rm -rf ~"):
        bench.now += 4000
        await bench.bash(command, model="a-model")
        await bench.event("UserPromptSubmit", prompt="go")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TZ", "JST-9")
        time.tzset()
        await unchanged()
    time.tzset()


async def test_a_window_begins_with_what_the_session_had_stored(bench, whatif, monkeypatch):
    await bench.plugin("counts", hook(every_second, pure=True))
    await switch(bench, "off", "counts")
    for number in range(1, 5):
        bench.now += 100
        await bench.bash(f"echo {number}")
        await bench.bash(f"echo other {number}", session="s2")

    async def changed(**window):
        return [subject for subject, *_ in (await whatif(added=["counts"], **window)).changes]

    assert await changed(last=2) == await changed(since=bench.now) == ["echo 4", "echo other 4"]
    assert await changed(session="s2", last=3) == ["echo other 2", "echo other 4"]
    assert await changed(last=0) == await changed(since=bench.now + 1) == []
    monkeypatch.setattr("leverframe.analysis.whatif.LOOK_BACK", 1)
    (guess,) = (await whatif(added=["counts"], last=1)).differences
    assert "earlier events" in guess.estimated["counts/every_second"]


async def test_a_call_that_was_held_while_others_passed_is_no_difference(bench, unchanged):
    await bench.plugin("counts", hook(every_second, pure=True))
    await bench.bash("echo 1")
    with bench.kernel.holds.console():
        held = asyncio.create_task(bench.bash("echo 2"))
        (request,) = await until(lambda: bench.kernel.holds.pending)
        await bench.bash("echo 3", agent_id="sibling")
        await bench.controls.approve(request.id)
        await held
    await bench.bash("echo 4")

    await unchanged()


async def test_a_session_whose_start_is_pruned_is_no_difference(bench, whatif, unchanged):
    await bench.plugin("counts", hook(every_second, pure=True))
    for number in range(4):
        bench.now += 100
        await bench.bash(f"echo {number}")
    assert upkeep.prune(bench.kernel.journal, bench.now - 250, 1e9)

    await unchanged()
    assert (await whatif(removed=["counts"])).totals.changes == {"ask > continue": 2}


async def test_what_an_impure_hook_or_an_observer_stored_is_no_difference(bench, unchanged):
    def flag(prompt, ctx):
        ctx.store.set("flag", prompt.text)

    def check(call, ctx):
        return deny("Flagged.") if ctx.store.get("flag", str) == "stop" else None

    for name, effect, pure in (("impure", "contribute", False), ("observes", "observe", True)):
        flags = hook(flag, effect, "prompt.submit", pure=pure)
        await bench.plugin(name, flags, hook(check, pure=True))
        await bench.event("UserPromptSubmit", prompt="stop", session=name)
        await bench.settle()
        bench.now += 5
        assert (await bench.bash(session=name)).decision == "deny"
        await switch(bench, "off", name)

    await unchanged()


async def test_an_event_with_a_secret_keeps_its_record(bench, whatif, unchanged):
    key = keys.github_token()
    await bench.plugin("new", stops("curl"))
    await switch(bench, "off", "new")
    await bench.bash(f"curl -H 'Authorization: Bearer {key}' https://example.com")
    await bench.bash(f"curl -H 'Authorization: Bearer {key}' https://api.github.com")
    await bench.result(f"token {key}")
    await bench.result(f"{'a long line' * 5000}\ntoken {key}")

    await unchanged()
    removed = await whatif(removed=["secrets"])
    assert removed.totals.changes == {"deny > continue": 1, "modify > continue": 2}
    added = await whatif(added=["new"])
    assert (added.changes, added.totals.not_evaluated) == ([], 1)
    assert "new/check would see a secret" in added.reasons


async def test_facts_are_the_recorded_ones_and_a_script_must_be_the_same(
    bench, project, whatif, unchanged, user_home
):
    (script := project / "clean.sh").write_text("rm -rf ~\n")
    (project / "same.sh").write_text("rm -rf ~\n")
    for command in ("git checkout app.py", "sh same.sh", "sh clean.sh"):
        assert (await bench.bash(command, cwd=project)).decision
    (project / "app.py").write_text("committed\n")
    script.write_text("echo ok\n")
    (config := user_home / "new.toml").write_text(
        '[plugins.shell-gate]\noff = ["git-discard"]\nask = ["delete-home"]'
    )

    await unchanged()
    result = await whatif(config=config)
    assert [(subject, after) for subject, _, after in result.changes] == [
        ("git checkout app.py", "continue"),
        ("sh same.sh", "ask"),
    ]
    assert not any(each.estimated for each in result.differences)
    assert result.reasons == "shell-gate/judge reads a file that has changed since"
    assert b"rm -rf ~\\n" not in bench.on_disk()


async def test_a_gate_that_was_off_is_estimated_with_todays_disk(bench, project, whatif):
    await switch(bench, "off", "shell-gate")
    for command in ("ls", "git checkout app.py", "rm -rf ~"):
        await bench.bash(command, cwd=project)

    result = await whatif(added=["shell-gate"])

    assert [subject for subject, *_ in result.changes] == ["git checkout app.py", "rm -rf ~"]
    assert all("today's disk" in each.estimated["shell-gate/judge"] for each in result.differences)
    assert (result.totals.estimated, result.totals.calls_stopped) == (2, 2)


async def test_a_message_that_is_given_once_differs_once(bench, whatif):
    await bench.plugin("nags", hook(lambda *_: inject("Hello.", once="hello"), pure=True))
    await switch(bench, "off", "nags")
    await bench.bash("echo 1")
    await bench.bash("echo 2")

    assert (await whatif(added=["nags"])).changes == [("echo 1", "continue", "inject")]


async def test_a_message_that_was_given_once_goes_once_and_its_text_counts(bench, whatif):
    def nags(verdict):
        return bench.plugin("nags", hook(lambda call, ctx: verdict(call.command), pure=True))

    await nags(lambda command: deny("No.") if "3" in command else inject("Hello.", once="hello"))
    for number in range(1, 4):
        await bench.bash(f"echo {number}")

    gone = [("echo 1", "inject", "continue"), ("echo 3", "deny", "continue")]
    assert (await whatif(removed=["nags"])).changes == gone
    await nags(lambda command: inject("Goodbye.", once="hello"))
    assert (await whatif()).changes == [("echo 1", "inject", "inject"), gone[1]]


async def test_a_slow_hook_is_waited_for_and_one_that_hangs_is_given_up(bench, whatif, monkeypatch):
    calls = []

    async def hangs(call, ctx):
        calls.append(call)
        await asyncio.sleep(60)

    slow = hook(lambda *_: time.sleep(0.01) or deny("No."), pure=True, timeout_ms=1)
    for _ in range(5):
        await bench.bash()
    await bench.plugin("slow", slow)
    await bench.plugin("hangs", hook(hangs, pure=True, timeout_ms=1))

    assert (await whatif(added=["slow"])).totals.changes == {"continue > deny": 5}
    monkeypatch.setattr(chain, "PATIENCE_MS", 10)
    result = await whatif(added=["hangs"])
    assert (result.changes, result.totals.not_evaluated, len(calls)) == ([], 5, 3)


async def test_a_journal_gives_the_same_answers_under_another_home(
    bench, unchanged, user_home, monkeypatch
):
    tell = hook(lambda call, ctx: contribute(f"{ctx.home} {ctx.own_paths}"), pure=True)
    await bench.plugin("tells", tell)
    for command in ("ls", f"rm -rf {user_home}", f"rm {bench.home.config}"):
        await bench.bash(command)
    await bench.result("\n".join(f"line {number}" for number in range(20_000)))
    await bench.settle()
    elsewhere = Home.at(user_home.parent / "elsewhere")
    shutil.copytree(bench.home.state, elsewhere.state)
    shutil.copy(bench.home.config, elsewhere.config)
    monkeypatch.setenv("HOME", str(user_home.parent / "elsewhere"))
    monkeypatch.setattr(bench, "home", elsewhere)

    await unchanged()


async def test_a_hook_that_read_the_transcript_keeps_its_record(bench, unchanged, user_home):
    (transcript := user_home / "t.jsonl").write_text("{}\n")
    reads = hook(lambda call, ctx: ask(ctx.facts.read(str(transcript))), pure=True)
    await bench.plugin("reads", reads, extra='[permissions]\nread = ["$TRANSCRIPT"]')
    assert "{}" in (await bench.bash(transcript_path=str(transcript))).reason

    await unchanged()


async def test_every_bundled_plugin_on_real_payloads_is_no_difference(
    bench, project, user_home, whatif
):
    await bench.configure("[plugins.results]\nmax_chars = 1000")
    for name in bench.kernel.roster.plugins:
        await switch(bench, "on", name)
    for payload in payloads.captured():
        bench.now += 1
        await bench.send({**payload, "cwd": str(project)})
    await bench.result("\n".join(f"line {number}" for number in range(20_000)))
    assert bench.last["verdict"] == "modify"
    await bench.send(payloads.tool_event("PreToolUse", "Write", MEMORY, cwd=project))
    await bench.__aexit__()
    before = files_in(user_home)

    result = await whatif()

    assert (result.changes, result.reasons) == ([], "")
    assert result.totals.decisions == len(payloads.captured()) + 2
    assert (await whatif(added=["pii"], removed=["results"])).changes
    assert files_in(user_home) == before


@needs_confinement
async def test_a_folder_runs_confined_and_without_what_it_asks_for(bench, whatif, user_home):
    source = f"""
        import os
        def check(call, ctx):
            if "write" in call.command:
                open({str(user_home / "made")!r}, "w").close()
            return deny(str(os.getpid())) if "stop" in call.command else None
    """
    folder = gate(user_home / "theirs", source, {"write": [str(user_home)]}, pure=True)
    await bench.bash("echo stop")
    await bench.bash("echo write")

    result = await whatif(added=[folder])

    assert result.changes == [("echo stop", "continue", "deny")]
    assert result.differences[0].after.reason != str(os.getpid())
    assert "without the permissions" in result.reasons
    assert not (user_home / "made").exists()


@needs_confinement
async def test_an_installed_plugin_is_rerun_away_from_its_data(bench, unchanged, user_home):
    source = "def check(call, ctx):\n    print('called')\n    return deny('No.')"
    await install(bench, gate(user_home / "mine", source, pure=True))
    await bench.bash()
    log = bench.kernel.loader.shelf.log("mine")
    await until(lambda: log.exists() and "called" in log.read_text())

    await unchanged()
    assert log.read_text().count("called") == 1


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        ({"added": ["shel-gate"]}, "shell-gate"),
        ({"removed": ["nothing"]}, "nothing"),
        ({"added": ["./nowhere"]}, "does not exist"),
        ({"added": ["pii"], "removed": ["pii"]}, "both"),
        ({"session": "zz"}, "no session"),
    ],
)
async def test_a_mistake_is_named(whatif, proposal, message):
    with pytest.raises(LeverframeError, match=message):
        await whatif(**proposal)
