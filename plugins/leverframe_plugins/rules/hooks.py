"""One hook for each effect. The kernel has checked the rules against the manifest."""

import os
import re
import shlex
from collections.abc import Callable, Iterator

from leverframe import (
    Context,
    Event,
    ToolCall,
    ToolResult,
    Verdict,
    abort,
    annotate,
    ask,
    contribute,
    deny,
    inject,
    modify,
    skip,
)
from leverframe.shell import Arguments, Command, absolute

from .matching import Rule, Subject
from .pacing import is_due, note_that_it_ran, spend

_STOPS: dict[str, Callable[..., Verdict]] = {"abort": abort, "deny": deny, "skip": skip, "ask": ask}
"""The highest first."""


def advise(event: Event, ctx: Context) -> Verdict | None:
    if isinstance(event, ToolResult):
        note_that_it_ran(event.call, ctx)
    if not (rules := _due(Subject(event, ctx), ctx, "continue", "context", "inject")):
        return None
    verdict, told = annotate(matched=[rule["name"] for rule in rules]), {}
    for rule in rules:
        if (text := _text(rule, ctx)) is None:
            verdict |= annotate(unreadable=rule["file"])
            continue
        spend(rule, None, ctx)
        if rule["verdict"] == "context":
            verdict |= contribute(text)
        elif rule["verdict"] == "inject":
            told[text] = rule["name"]
    # As one message, since a second would wait for the request after next.
    return inject("\n".join(told), rule="+".join(told.values())) | verdict if told else verdict


def change(call: ToolCall, ctx: Context) -> Verdict | None:
    subject = Subject(call, ctx)
    rules = _due(subject, ctx, "modify")
    if subject.problem:
        ctx.store.set("unreadable", subject.problem)  # For `stop`, since only a gate can ask.
    if not rules:
        return None
    verdict = Verdict()
    for rule in rules:
        spend(rule, call, ctx)
        patches = {"args": rule["set"]} if rule["set"] else {}
        if rule["rewrite"] and "command" not in verdict.patches:
            paths = " ".join(_operands(subject.commands_for(rule)))
            patches["command"] = rule["rewrite"].replace("{paths}", paths)
        verdict |= modify(rule["message"], rule=rule["name"], **patches)
    messages = "\n".join(rule["message"] for rule in rules if rule["message"])
    return verdict | inject(messages) if messages else verdict


def stop(event: Event, ctx: Context) -> Verdict | None:
    subject = Subject(event, ctx)
    rules = _due(subject, ctx, *_STOPS)
    if missed := ctx.store.get("unreadable", str):
        ctx.store.set("unreadable", None)
    for kind, make in _STOPS.items():
        if leading := [rule for rule in rules if rule["verdict"] == kind]:
            for rule in leading:
                spend(rule, event.tool, ctx)
            reason = " ".join(dict.fromkeys(rule["message"] for rule in leading))
            risk = next(({"risk": rule["risk"]} for rule in leading if rule["risk"]), {})
            # All of them, so that a grant for one rule does not lift another.
            return make(reason, rule="+".join(rule["name"] for rule in leading), **risk)
    if (problem := subject.problem or missed) and ctx.phase == "tool.call.before":
        return ask(f"The rules cannot read this command: {problem}.", rule="unreadable")
    return None


def _due(subject: Subject, ctx: Context, *verdicts: str) -> list[Rule]:
    phase = ctx.phase
    return [
        rule
        for rule in ctx.settings["rule"]
        if rule["verdict"] in verdicts
        and phase in rule["phase"]
        and subject.fits(rule)
        and is_due(rule, ctx)
    ]


def _text(rule: Rule, ctx: Context) -> str | None:
    """The message with its document, or `None` if that cannot be read."""
    if not (name := rule["file"]):
        return str(rule["message"])
    base = ctx.home if name.startswith("~/") else ctx.project
    path = ctx.facts.resolve(os.path.join(base, name.removeprefix("~/")))
    # A cloned project's link must not put a file from elsewhere in front of the model.
    inside = path.startswith(ctx.facts.resolve(ctx.project).rstrip("/") + "/")
    document = ctx.facts.read(path) if inside or name.startswith(("/", "~/", "..")) else None
    return document and f"{rule['message'] or name + ':'}\n{document}"


def _operands(commands: list[Command]) -> Iterator[str]:
    """As shell words: absolute and quoted, with wildcards left to the shell."""
    for command in commands:
        for word in Arguments(command.arguments).operands:
            path = word.with_text(absolute(word, command.cwd))
            if path.known and not command.machine:
                parts = re.split(r"([*?]+|\[[\w!^-]+\])", path) if word.glob else [path]
                yield "".join(
                    part if index % 2 or not part else shlex.quote(part)
                    for index, part in enumerate(parts)
                )
