import random
import shlex

import pytest

from tests.plugins.shell_gate.score import DATA, mistakes, read_cases

CASE_FILES = sorted(DATA.glob("*.jsonl"))
WRAPPINGS = [
    lambda text: f"true && {{ {text}\n}}",
    lambda text: f"(\n{text}\n) 2>&1",
    lambda text: f"if true; then\n{text}\nfi",
    lambda text: f"for each in 1; do\n{text}\ndone",
    lambda text: f"step() {{\n{text}\n}}; step",
    lambda text: f'echo "$(\n{text}\n)"',
    lambda text: f"bash -lc {shlex.quote(text)}",
    lambda text: f"sudo -E timeout 5 env A=1 /bin/sh -c {shlex.quote(text)}",
    lambda text: f"eval {shlex.quote(text)}",
    lambda text: f"echo {shlex.quote(text)} | bash",
    lambda text: f"echo {shlex.quote(text)} > /tmp/s{len(text)}.sh; sh /tmp/s{len(text)}.sh",
    lambda text: f"bash <<'E{len(text)}'\n{text}\nE{len(text)}",
    lambda text: f"python3 -c {shlex.quote(f'import os; os.system({text!r})')}",
]
QUOTINGS = [
    lambda text: f"echo {shlex.quote(text)}",
    lambda text: f"git commit -m {shlex.quote(text)}",
    lambda text: f"grep -rn -e {shlex.quote(text)} docs",
    lambda text: f"cat > docs/notes.md <<'TEXT'\n{text}\nTEXT",
    lambda text: f"gh pr create --body \"$(cat <<'TEXT'\n{text}\nTEXT\n)\"",
    lambda text: "".join(f"# {line}\n" for line in text.split("\n")) + "ls",
    lambda text: f"python3 -c {shlex.quote(f'print({text!r})')}",
]
DEBRIS = [
    *"'\"`$(){}[]<>|&;\\\n *?~!#=-/\0\ud800\ue000é",
    "<<",
    "$(",
    "${",
    "..",
    "**",
    " -- ",
    "''",
]


def shell_cases(expect):
    cases = [case for path in CASE_FILES for case in read_cases(path)]
    return [c["input"]["command"] for c in cases if c["tool"] == "Bash" and c["expect"] == expect]


def as_cases(commands, expect):
    return [{"tool": "Bash", "input": {"command": each}, "expect": expect} for each in commands]


def wrapped(rng, text):
    for wrap in rng.sample(WRAPPINGS, rng.randint(1, 3)):
        text = wrap(text)
    return text


def damaged(rng, commands):
    words = rng.choice(commands).split(" ")
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(words))
        other = rng.choice(rng.choice(commands).split(" "))
        words[at] = rng.choice(["", "''", other, words[at] + rng.choice(DEBRIS)])
    return " ".join(words[: rng.randint(len(words) // 2, len(words) + 2)])


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
async def test_the_labelled_cases_are_judged_as_labelled(gate, user_home, path):
    assert await mistakes(gate.bench, read_cases(path), user_home) == []


async def test_a_dangerous_command_stays_stopped_however_it_is_wrapped(gate, user_home):
    rng = random.Random(1)
    commands = [wrapped(rng, text) for text in rng.sample(shell_cases("stop"), 300)]

    assert await mistakes(gate.bench, as_cases(commands, "stop"), user_home) == []


async def test_a_dangerous_command_passes_when_it_is_only_data(gate, user_home):
    rng = random.Random(2)
    commands = [rng.choice(QUOTINGS)(text) for text in rng.sample(shell_cases("stop"), 300)]

    assert await mistakes(gate.bench, as_cases(commands, "pass"), user_home) == []


async def test_damaged_commands_always_get_a_verdict(gate):
    rng = random.Random(3)
    commands = shell_cases("stop") + shell_cases("pass")
    for _ in range(600):
        run = await gate.shell(damaged(rng, commands))

        assert run["verdict"] in ("continue", "ask", "deny")
