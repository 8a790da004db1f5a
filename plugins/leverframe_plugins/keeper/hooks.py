import functools
import operator
from collections.abc import Iterable

from leverframe import Compaction, Context, Prompt, Start, Verdict, contribute

from .constraints import constraints_in, survives
from .resources import context_files, files_named, skills

MAX_FROM_PROMPTS = 30
_STILL_HOLD = "The summary left out these constraints, which still hold:"
_SAID_EARLIER = "The user said this earlier. It holds unless they have since said otherwise:"
_OUT_OF_VIEW = "These context files are no longer in view. Read them again when you need them:"


def offer(start: Start, ctx: Context) -> Verdict | None:
    return _all([*context_files(ctx), *skills(ctx)])


def state_constraints(start: Start, ctx: Context) -> Verdict | None:
    constraints = ctx.settings["constraints"]
    return contribute(_listed("These always hold:", constraints)) if constraints else None


def note_constraints(prompt: Prompt, ctx: Context) -> None:
    if prompt.typed and ctx.settings["from_prompts"] and (found := constraints_in(prompt.text)):
        earlier = [each for each in _from_prompts(ctx) if each not in found]
        ctx.store.set("constraints", [*earlier, *dict.fromkeys(found)][-MAX_FROM_PROMPTS:])


def pin(compaction: Compaction, ctx: Context) -> Verdict | None:
    constraints = (*ctx.settings["constraints"], *_from_prompts(ctx))
    return _all(contribute(each, kind="pin") for each in constraints)


def restore(compaction: Compaction, ctx: Context) -> Verdict | None:
    def lost(constraints: Iterable[str]) -> list[str]:
        return [each for each in constraints if not survives(each, compaction.summary)]

    lists = {
        _STILL_HOLD: lost(ctx.settings["constraints"]),
        _SAID_EARLIER: lost(_from_prompts(ctx)),
        _OUT_OF_VIEW: files_named(ctx.settings["context_files"], ctx),
    }
    return _all(contribute(_listed(title, items)) for title, items in lists.items() if items)


def _from_prompts(ctx: Context) -> list[str]:
    return (ctx.settings["from_prompts"] and ctx.store.get("constraints", list)) or []


def _listed(title: str, items: Iterable[str]) -> str:
    return "\n- ".join((title, *items))


def _all(verdicts: Iterable[Verdict]) -> Verdict:
    return functools.reduce(operator.or_, verdicts, Verdict())
