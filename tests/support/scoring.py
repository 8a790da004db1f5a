"""Plugins that do what a command's words say, and a way to read their scorecards."""

from leverframe import abort, annotate, ask, deny, inject, modify, skip
from leverframe.analysis.scorecards.cards import Filter, scorecards
from tests.support.bench import hook


def judge(call, ctx):
    verdicts = {
        "wipe": deny("No.", rule="wipe"),
        "drop": deny("No."),
        "deploy": ask("Sure?", rule="deploy"),
        "nap": skip("Later.", rule="nap"),
        "quit": abort("Enough.", rule="quit"),
    }
    if "crash" in call.subject:
        raise RuntimeError("It broke.")
    if "hang" in call.subject:
        raise TimeoutError
    return next((verdict for word, verdict in verdicts.items() if word in call.subject), None)


def doubt(call, ctx):
    return ask("Really?", rule="doubt") if "both" in call.subject else None


def tidy(call, ctx):
    return modify(command=f"{call.command} -q", rule="quiet") if "loud" in call.command else None


def nag(completion, ctx):
    return inject("Run the tests.", rule="tests") if completion.text == "early" else None


def watch(prompt, ctx):
    return annotate(arm="ab"[ctx.session.endswith("1")])


async def load_plugins(bench):
    await bench.plugin("doubter", hook(doubt, pure=True))
    await bench.plugin(
        "gate",
        hook(judge, pure=True),
        hook(tidy, "transform", pure=True),
        hook(nag, "contribute", "run.complete.before", pure=True),
    )
    await bench.plugin("watcher", hook(watch, "observe", "prompt.submit"))
    await bench.configure("[plugins.gate]\nmax_forced_turns = 2\n")


def read(bench, **wanted):
    bench.kernel.journal.flush()
    return scorecards(bench.home, Filter(**wanted), now=bench.now)


def card(bench, name, rule="", shadow=False, **wanted):
    (found,) = (
        each
        for each in read(bench, **wanted)["hooks"]
        if (f"{each['plugin']}/{each['hook']}", each["shadow"]) == (name, shadow)
    )
    return next(each for each in found["rules"] if each["rule"] == rule) if rule else found


def nonzero(counts):
    return {name: count for name, count in counts.items() if count}
