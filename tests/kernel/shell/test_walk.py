import json
import random
import subprocess
from pathlib import Path

import pytest

from leverframe.shell import Arguments, LimitError, Shell, ShellError, Word, display

HARD = json.loads((Path(__file__).parents[2] / "data/gate/hard-shell.json").read_text())["commands"]
# tree-sitter-bash loses the marked command in each of these, and reports no error.
HIDDEN = [
    "a | b | c\nMARK 2>&1 | e\nf | g | h && i",
    "echo `a` `MARK`",
    "echo a\n\\MARK x",
    "time { MARK; }",
]


def commands(text, **options):
    return Shell(home="/home/dev", project="/work", **options).commands(text, "/work/sub")


def marked(text, **options):
    """The arguments of each MARK that would run."""
    found = commands(text, **options)
    return [list(map(display, each.arguments)) for each in found if each.program == "mark"]


@pytest.mark.parametrize("text", HARD + HIDDEN)
def test_every_command_is_found_and_no_data_is_taken_for_one(text):
    programs = [command.program for command in commands(text)]

    assert "mark" in programs
    assert "data" not in programs


@pytest.mark.parametrize(
    "words",
    [
        "a\\ b 'c d' \"e $x\" $x f\\\ng $'h\\ti\\x41' \"\" $empty",
        "~ ~/a '~' a~ $HOME/$x/y z$ {a,b}c{d,e} '{f,g}' {h}",
        '${empty:-d} "${x:+y}" ${p%/*} ${p##*/} ${p#*.} ${p%%.*} ${p/b/c} "${x:?}"',
        '"${list[@]}" ${list[1]} $list "a${list[@]}b"',
        "$(echo a b) \"$(printf '%s-%s' a b)\" `echo c` $(dirname $p) $(basename $p)",
        "a 2>/dev/null b",
    ],
)
def test_words_expand_as_they_do_in_bash(words):
    text = f"x='1 2' empty= p=/a/b.tar.gz list=(u 'v w'); MARK {words}"
    script = f"MARK() {{ printf '%s\\0' \"$@\"; }}; {text}"
    real = subprocess.run(
        ["bash", "-c", script], env={"HOME": "/home/dev"}, capture_output=True, text=True
    )

    assert marked(text) == [real.stdout.split("\0")[:-1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("for f in a b; do MARK $f; done", [["a"], ["b"]]),
        ("f() { MARK $2; }; f a b; g() { MARK never; }", [["b"]]),
        ("printf 'a\\nb\\n' | while read l; do MARK $l; done", [["a"], ["b"]]),
        ("x=a; (x=b); x=c true; echo | x=d; MARK $x", [["a"]]),
        ("x=a; if t; then x=b; fi; MARK $x", [["…"]]),
        ("case b in a) MARK a;; b|c) MARK b;; esac", [["b"]]),
        ("MARK $OTHER/a $(date)", [["${OTHER}/a", "…"]]),
        ("echo a b | xargs -n1 MARK c", [["c", "a", "b"]]),
        ("find a -name '*.o' -exec MARK {} +", [["a/**/*.o"]]),
        ("find . -name x -prune -o -name y -exec MARK {} +", [["./**/y"]]),
        ("sudo -u me env A=1 timeout -s KILL 5 npx -y MARK@2 -a", [["-a"]]),
        ("sh -ec 'MARK $1' sh a", [["a"]]),
        ("echo 'MARK $1' > s; echo 'MARK b' >> s; bash s a", [["a"], ["b"]]),
        ("python3.12 -m MARK a", [["a"]]),
        ("command -v MARK; bash -n -c MARK; echo MARK # MARK", []),
    ],
)
def test_what_runs_is_followed(text, expected):
    assert marked(text) == expected


@pytest.mark.parametrize(
    ("text", "cwd"),
    [
        ("cd ../a && MARK", "/work/a"),
        ("(cd a); cd b | true; bash -c 'cd c'; MARK", "/work/sub"),
        ("cd; pushd /a; popd; MARK", "/home/dev"),
        ("cd /a; cd -; MARK", "/work/sub"),
        ('cd "$(git rev-parse --show-toplevel)"; env -C b MARK', "/work/b"),
    ],
)
def test_the_working_folder_is_followed(text, cwd):
    assert commands(text)[-1].cwd == cwd


def test_a_command_says_where_it_runs_and_what_feeds_it():
    *_, source, _, _, inner = commands("cat a | sudo docker run -v ./d:/e box MARK")

    assert inner.via == ("sudo", "docker")
    assert (inner.machine.name, inner.machine.mounts) == ("box", (("/work/sub/d", "/e"),))
    assert inner.stdin.sources == (source,)
    assert (source.shown, inner.shown) == (False, True)


def test_a_saved_script_is_read_once_even_if_it_runs_itself():
    files = {"/work/sub/s.sh": "#!/bin/sh\nMARK $1\n./s.sh again"}

    assert marked("./s.sh a", read=files.get) == [["a"]]


@pytest.mark.parametrize(
    "text",
    [
        "$(" * 100 + "a" + ")" * 100,
        "(" * 100 + " a" + " )" * 100,
        "${a:-" * 100 + "}" * 100,
        "sudo " * 100 + "a",
        "a;" * 6000,
        "echo " + "{a,b}" * 30,
        "a=b;" + "a=$a$a;" * 60,
        "f(){ g;g;g;g; }; g(){ h;h;h;h; }; h(){ for i in {a,b}{a,b}{a,b}{a,b}; do a;a;a;a; done; };"
        + "f;" * 9,
    ],
    ids=range(8),
)
def test_past_a_limit_it_says_so(text):
    with pytest.raises(LimitError):
        commands(text)


def test_options_are_read_as_getopt_reads_them():
    words = list(map(Word, ["-rfm", "x", "a", "--to=b", "-nc", "--", "-d"]))
    given = Arguments(words, "-m -n")

    assert (given.operands, given.after_dashes) == (["a", "-d"], ["-d"])
    assert (given.value("-m"), given.value("--to"), given.value("-n")) == ("x", "b", "c")
    assert given.has("-f")
    assert not given.has("-c -d")


FORMS = [
    "{0}; {1}", "{0} && {1}", "{0} || {1}", "{0} | {1}", "{0}\n{1}", "{0} &\n{1}", "( {0} )",
    "{{ {0}; }} 2>&1", "if {0}; then {1}; else {0}; fi", "while {0}\ndo {1}\ndone < f",
    "for v in a $( {0} ); do {1}; done", "case $v in\n(a|b) {0};;\n*) {1}\nesac", "x=$( {0} )",
    'echo "a $( {0} ) b"', "f() {{ {0}; }}; f", "cat <( {0} )", "[[ a < b && -n $( {0} ) ]]",
]  # fmt: skip
LEAVES = [
    "MARK", "MARK 'a;b' \"c)\" \\( > f", "A=1 MARK ${x:-a b} $((1<<2))", "MARK a#b <<< $'c\\''",
    "MARK \"$(cat <<'E'\n) ' DATA\nE\n)\"",
]  # fmt: skip


def script(rng, depth=3):
    if not depth:
        return rng.choice(LEAVES)
    return rng.choice(FORMS).format(script(rng, depth - 1), script(rng, rng.randrange(depth)))


def is_valid(text):
    done = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True)
    return done.returncode == 0 and not done.stderr


def test_what_bash_accepts_is_read_whole_and_damaged_text_raises_only_shell_errors():
    rng = random.Random(7)
    for _ in range(150):
        text = script(rng)
        assert is_valid(text), text
        assert len(marked(text)) >= text.count("MARK"), text

        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(["", *"'\"(){};&|\n#\\"]) + text[at + 1 :]
        try:
            commands(damaged)
        except ShellError:
            assert not is_valid(damaged), damaged
