import contextlib
import json
import os
import pty
import signal
import subprocess
import threading

import pytest

from leverframe.engine import intake
from tests.support import payloads
from tests.support.model import USAGE, shell, use
from tests.support.process import wait_for
from tests.support.transcript import Turns

LIMIT = "which is the limit"


def bash(command, result=None):
    return Turns.call("Bash", result, command=command)


def spoke(told, words=""):
    """The turns, from 1, after which the model was told those words."""
    return [number for number, text in enumerate(told, 1) if text and words in text]


async def start(bench, entry):
    payload = json.dumps(payloads.event("SessionStart", bench.cwd)).encode()
    await intake.answer(bench.kernel, "claude", payload, {"entry": entry})


@pytest.mark.parametrize(
    ("preset", "turn_levels", "call_levels"),
    [
        ("default", [20, 30], [60, 100]),
        ("strict", [10, 15], [30, 50]),
        ("relaxed", [50, 80], [150, 250]),
    ],
)
async def test_each_level_of_a_preset_speaks_once_when_it_is_reached(
    bench, switch_on, turns, preset, turn_levels, call_levels
):
    await switch_on("guards", f'preset = "{preset}"')
    calls = [(await bench.bash(session="other")).context for _ in range(call_levels[1] + 2)]
    told = [await turns.turn(input_tokens=9) for _ in range(turn_levels[1] + 2)]

    assert (spoke(told), spoke(told, LIMIT)) == (turn_levels, turn_levels[1:])
    assert (spoke(calls), spoke(calls, LIMIT)) == (call_levels, call_levels[1:])


@pytest.mark.parametrize(
    ("settings", "window", "warn", "force"),
    [
        ("", 32_000, 40_000, 70_000),
        ("", 256_000, 80_000, 140_000),
        ('preset = "strict"', 128_000, 25_000, 40_000),
        ("context_warn = 500", 256_000, 500, 140_000),
    ],
)
async def test_the_context_levels_scale_with_the_window_unless_overridden(
    bench, switch_on, settings, window, warn, force
):
    await switch_on("guards", settings)
    turns = Turns(bench, window=window)
    sizes = (warn - 1, warn, warn + 1, force - 1, force, force + 1)
    told = [await turns.turn(input_tokens=size) for size in sizes]

    assert (spoke(told), spoke(told, LIMIT)) == ([2, 5], [5])


async def test_straight_to_the_force_level_gives_no_warning_afterwards(bench, switch_on, turns):
    await switch_on("guards")
    told = [await turns.turn(input_tokens=size) for size in (75_000, 45_000)]
    await bench.restart()
    told.append(await turns.turn(input_tokens=80_000))

    assert spoke(told) == spoke(told, LIMIT) == [1]


async def test_a_compaction_rearms_the_context_guard_and_calls_off_its_hard_stop(
    bench, switch_on, turns
):
    await switch_on("guards", "hard_stop = true\ngrace_turns = 1")
    assert LIMIT in await turns.turn(input_tokens=75_000)
    await bench.event("SessionStart", source="compact")

    assert await bench.event("UserPromptSubmit", prompt="Go on.") == {}
    assert spoke([await turns.turn(input_tokens=size) for size in (5000, 41_000)]) == [2]


@pytest.mark.parametrize(
    ("text", "warned"), [("字" * 1200, True), ("a" * 1200, False), ("a" * 4800, True)]
)
async def test_without_counts_the_context_is_estimated_fairly_to_cjk(
    bench, switch_on, text, warned
):
    await switch_on("guards", "context_warn = 1000")
    reply = await bench.event("PostToolBatch", tool_calls=[Turns.call(result=text)])

    assert ("tokens" in reply.context) == warned


async def test_a_conversation_without_tools_is_warned_at_its_next_prompt(bench, switch_on, turns):
    await switch_on("guards")
    turns.write(input_tokens=41_000)
    await bench.event("Stop", **turns.fields)
    await bench.settle()

    assert "41,000 tokens" in (await bench.event("UserPromptSubmit", prompt="And?")).context


@pytest.mark.parametrize(
    ("entry", "setting", "silent"),
    [
        ("cli", "", True),
        ("sdk-cli", "", False),
        ("sdk-cli", "interactive = true", True),
        ("cli", "interactive = false", False),
    ],
)
async def test_an_interactive_session_hears_only_of_its_context(
    bench, switch_on, turns, entry, setting, silent
):
    await switch_on("guards", f"turns_warn = 1\ntool_calls_warn = 1\n{setting}")
    await start(bench, entry)
    told = await turns.turn(input_tokens=41_000)

    assert "41,000 tokens" in told
    assert ("1 turns" in told, "1 tool calls" in told) == (not silent, not silent)


async def test_one_program_turns_running_gets_one_hint_and_another_restarts_the_streak(
    switch_on, turns
):
    await switch_on("guards")
    commands = ["pytest a", "pytest b", "pytest c", "git diff", "pytest d", "cd x && pytest | tail"]
    commands += ["uv run pytest -k e", "FAST=1 python -m pytest", "pytest f", "pytest g"]
    told = [await turns.turn(bash(command)) for command in commands]

    assert spoke(told) == spoke(told, "`pytest` 4 turns running") == [8]


async def test_different_programs_are_no_streak_and_parallel_calls_are_one_turn(switch_on, turns):
    await switch_on("guards")
    told = [await turns.turn(bash(f"cd x && {name}")) for name in ("ls", "make", "bash a.sh", "'")]
    told.append(await turns.turn(*(Turns.call("Read", file_path=f"/{n}") for n in range(5))))

    assert spoke(told) == []


async def test_a_subagents_turns_neither_break_nor_join_a_streak(bench, switch_on, turns):
    await switch_on("guards")
    helper, told = Turns(bench, agent="a1"), []
    for name in "abcd":
        told.append(await turns.turn(bash(f"grep {name} x")))
        await helper.turn()

    assert spoke(told) == [4]


@pytest.mark.parametrize(
    ("cycle", "result", "expected"),
    [(["make"], "no", [4]), (["make", "ls"], "no", [8]), (["make", "ls"], None, [])],
)
async def test_the_same_calls_with_the_same_results_are_a_loop(
    switch_on, turns, cycle, result, expected
):
    await switch_on("guards")
    told = [await turns.turn(bash(command, result)) for command in cycle * 7]

    assert spoke(told) == spoke(told, "in a loop") == expected


@pytest.mark.parametrize("guard", ["turns", "tool_calls"])
async def test_the_hard_stop_follows_the_grace_which_a_new_prompt_renews(
    bench, switch_on, turns, guard
):
    await switch_on("guards", f"{guard}_force = 2\nhard_stop = true\ngrace_turns = 2")

    async def ended():
        await turns.turn()
        return turns.replies[-1].ends_run

    assert [await ended() for _ in range(4)] == [False, False, False, True]
    await bench.event("UserPromptSubmit", prompt="Go on.")
    assert [await ended() for _ in range(2)] == [False, True]


def reporting(claude, tokens, step):
    def answer():
        claude.model.usage = {**USAGE, "input_tokens": tokens}
        return step

    return answer


def test_claude_code_sends_each_guards_message_in_the_next_request_once(claude, enable):
    levels = "turns_warn = 3\nturns_force = 9\ntool_calls_warn = 2\ntool_calls_force = 6\n"
    enable("guards", levels + "context_warn = 40000\ncontext_force = 70000")
    steps = [shell(f"echo {n} | grep {n}") for n in range(4)] + [shell("uname")] * 4
    steps += [use("Glob", pattern="*.py"), shell("pwd")]
    sized = (reporting(claude, 9000 * n, step) for n, step in enumerate(steps, 1))
    played = claude.play(*sized, allow="Bash,Glob", run=True)

    expected = {
        "made 2 tool calls": 2,
        "taken 3 turns": 3,
        "`grep` 4 turns running": 4,
        "about 45,037 tokens": 5,
        "made 6 tool calls, which is the limit": 6,
        "about 72,037 tokens, which is the limit": 8,
        "in a loop": 8,
        "taken 9 turns, which is the limit": 9,
    }
    assert {words: spoke(played.told[1:], words) for words in expected} == {
        words: [turn] for words, turn in expected.items()
    }
    assert [words for words in expected if played.requests[-1].count(words) != 1] == []
    assert played.requests[-1].count("[Leverframe: guards]") == 7
    assert played.status == 0


def test_claude_code_is_stopped_after_the_grace(claude, enable):
    enable("guards", "turns_force = 2\nhard_stop = true\ngrace_turns = 1")
    played = claude.play(*(shell(f"touch made{n}") for n in range(9)), run=True)

    assert (len(played.told), played.status) == (3, 3)


def test_claude_codes_compaction_rearms_the_context_guard(claude, enable):
    enable("guards", "context_warn = 40000")
    sizes = (41_000, 41_000, 41_000, 25_000, 42_000, 42_000)
    steps = (shell("pwd"), shell("ls"), "Done.", shell("date"), shell("uname"), "Done.")
    sized = (reporting(claude, *each) for each in zip(sizes, steps, strict=True))
    played = claude.play(*sized, prompts=["go", "/compact", "next"], run=True)

    assert spoke(played.told, "[Leverframe: guards]") == [2, 6]


def test_claude_code_on_a_terminal_hears_only_of_its_context(claude, enable, user_home):
    enable("guards", "turns_warn = 1\ntool_calls_warn = 1\ncontext_warn = 100")
    claude.leverframe("connect", "claude")
    onboarded = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy-key"]},
        "projects": {str(claude.project): {"hasTrustDialogAccepted": True}},
    }
    (user_home / ".claude.json").write_text(json.dumps(onboarded))
    claude.model.script([shell("pwd")])
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        claude.offline.argv("claude", "go", "--permission-mode", "default"),
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        cwd=claude.project,
        env=claude.env | {"TERM": "xterm"},
        start_new_session=True,
    )
    os.close(terminal)

    def drain():
        with contextlib.suppress(OSError), open(screen, "rb") as output:
            output.read()

    threading.Thread(target=drain, daemon=True).start()
    try:
        (told,) = wait_for(lambda: claude.model.told[1:2], timeout_s=90)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    assert "about 137 tokens" in told
    assert ("1 turns" in told, "1 tool calls" in told) == (False, False)
