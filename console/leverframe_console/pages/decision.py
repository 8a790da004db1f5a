"""A decision, hook by hook: in brief for the preview, and in full for "why did it do that?"."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from leverframe.core.records import Change, Decision, Detail, HookRun
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.pages.events import warnings, whole_event
from leverframe_console.pages.layout import Rows, as_text, beside, diff, field, heading, quoted
from leverframe_console.text import Part, fitted, plain, wrapped
from leverframe_console.view import View, target_of

_WIDE_PREVIEW = 70
_NO_HOOKS = ("No hook is registered for this event.", "dim")
_WHY_NOT = {
    "off": "A switch had it off.",
    "not-reached": "The chain had already stopped.",
}


def brief(view: View, record: Any, width: int) -> Rows:
    if record["kind"] != "decision":
        for ask in record.get("asks", ()):
            yield from wrapped(width, (f"{ask['by']}: ", "bold"), ask["reason"])
        yield from wrapped(width, (record["text"], "dim" if "asks" in record else ""))
        return
    runs = [*record["hooks"], *view.feed.observed.get(record["id"], ())]
    yield from wrapped(
        width, *_verdict(record), (f"  {record['phase']}" * (not record["by"]), "dim")
    )
    # A wide preview is a low one, where the chain would not be seen below a long reason.
    chain_first = width >= _WIDE_PREVIEW
    if chain_first and runs:
        steps = ([*_name(run, runs), " ", _mark(run), "   "] for run in runs)
        yield from wrapped(width, *(part for step in steps for part in step))
    for text, style in ((record["reason"], ""), (record["note"], "yellow")):
        yield from wrapped(width, (text, style)) if text else ()
    if not runs:
        yield from wrapped(width, _NO_HOOKS)
    elif not chain_first:
        yield plain(("─" * width, "dim"))
        for number, run in enumerate(runs, 1):
            yield _step(plain((f"{number} ", "dim"), *_name(run, runs)), run, width)


def explanation(record: Any, detail: Detail, width: int, view: View | None = None) -> Rows:
    """A view adds what is not in the record: the reasons for the order, and short paths."""
    if record["kind"] == "decision":
        yield from _full(view, record, detail, width)
        return
    yield from field(width, "When", wording.date(record["time"]))
    yield from field(width, "Session", record["session"])
    if "run" in record:
        yield from _run_rows(record["run"], width, plain())
    for ask in record.get("asks", ()):
        yield from field(width, "Asked by", (ask["by"], "bold"), f": {ask['reason']}")
    if event := detail.get("event"):
        yield from warnings(width, event)
        yield from whole_event(width, event)
    else:
        yield from field(width, record["kind"].capitalize(), record.get("text", ""))


def _full(view: View | None, record: Decision, detail: Detail, width: int) -> Rows:
    yield from _summary(record, view.subject(record) if view else record["subject"], width)
    event, patched = detail.get("event"), detail.get("patched")
    yield from heading("Hooks", "in the order that they ran")
    yield from _waterfall(record["hooks"], width)
    if view and not view.playhead and (order := list(_order(view, record["hooks"], width))):
        yield from heading("Order", "why each comes before the next, as the plugins are now")
        yield from order
    if observers := detail.get("observers"):
        yield from heading("Observers", "after the reply had left")
        for run in observers:
            yield from _run_rows(run, width, plain())
    if record["conflicts"]:
        yield from heading("Conflicts", "these patches were dropped")
    for lost in record["conflicts"]:
        who = f"{lost['plugin']}/{lost['hook']}"
        yield from wrapped(width, (who, "bold"), f" lost {lost['field']}: {lost['reason']}")
    if told := detail.get("told"):
        yield from heading("The agent was told")
        for text in told:
            yield from quoted(width, text)
    yield from heading("Event", "as the host sent it")
    shorten = view.path if view else str
    yield from whole_event(width, event, shorten) if event else quoted(width, record["subject"])
    if event and "call" in event and "text" in event:
        seen = patched if patched and record["applied"] != "continue" else event
        yield from _result(event["text"], seen["text"], width)
    if event:
        yield from _patches(event, detail.get("changes", ()), width)
    for title, key in (("Contributions", "contributions"), ("Facts that hooks asked for", "facts")):
        if value := detail.get(key):
            yield from heading(title)
            yield from quoted(width, as_text(value))


def _mark(run: HookRun) -> Part:
    word, style = wording.outcome(run)
    return word[0] if word == wording.VERDICTS["continue"][0] else word, style


def _name(run: HookRun, runs: Sequence[HookRun]) -> list[Part]:
    """Its plugin, and its hook too if the plugin alone would not tell it from the others."""
    shared = any(each["plugin"] == run["plugin"] and each["hook"] != run["hook"] for each in runs)
    return [run["plugin"], (f"/{run['hook']}" if shared else "", "dim")]


def _step(name: Text, run: HookRun, width: int) -> Text:
    time = fitted(plain((_time(run), "dim")), 7 if run["duration_ms"] else 0, right=True)
    word = plain(wording.outcome(run))
    result = fitted(word, max(17 - time.cell_len, word.cell_len)) + time
    return fitted(name, width - result.cell_len - 1) + " " + result


def _verdict(record: Decision) -> list[Part]:
    parts: list[Part] = [wording.VERDICTS[record["verdict"]]]
    if record["by"]:
        parts += [(" by ", "dim"), (record["by"], "bold")]
    if "imported" in record:
        parts += [(", imported", "magenta")]
    elif record["applied"] != record["verdict"]:
        parts += [(", then ", "dim"), wording.VERDICTS[record["applied"]]]
    return parts


def _summary(record: Decision, subject: str, width: int) -> Rows:
    yield from field(width, "Verdict", *_verdict(record))
    yield from field(width, "About", wording.opening(subject))
    yield from field(width, "Reason", record["reason"])
    if record["rule"]:
        yield from field(
            width, "Rule", record["rule"], (", risk ", "dim"), wording.RISKS[record["risk"]]
        )
    did = "" if "imported" in record else f"{record['host']} was told: {record['applied']}. "
    yield from field(width, "Applied", did, (record["note"], "yellow"))
    agent = f", subagent {record['agent']}" if record["agent"] else ""
    yield from field(width, "Session", record["session"], (agent, "dim"))
    total = wording.latency(sum(record["phases"].values()))
    yield from field(width, "When", f"{wording.date(record['time'])}, decided in {total}")


def _waterfall(runs: Sequence[HookRun], width: int) -> Rows:
    total_ms, start_ms = sum(run["duration_ms"] for run in runs) or 1, 0.0
    room = max(0, width - _name_width(width) - 29)
    for index, run in enumerate(runs):
        if not index or run["phase"] != runs[index - 1]["phase"]:
            yield plain((run["phase"], "cyan"))
        offset = max(0, min(room - 1, round(start_ms / total_ms * room)))
        length = min(room - offset, max(1, round(run["duration_ms"] / total_ms * room)))
        colour = wording.outcome(run)[1]
        bar = plain(" " * offset, ("━" * length * bool(run["duration_ms"]), colour))
        start_ms += run["duration_ms"]
        yield from _run_rows(run, width, bar)
    if not runs:
        yield from wrapped(width, _NO_HOOKS)


def _order(view: View, runs: Sequence[HookRun], width: int) -> Rows:
    """A reason is about the next hook, so one that sat this event out is listed if it adds any."""
    involved = {Target(run["plugin"], run["phase"], run["hook"]) for run in runs}
    for phase in dict.fromkeys(run["phase"] for run in runs):
        chain = view.hooks(Target(phase=phase))
        places = [place for place, hook in enumerate(chain) if target_of(hook) in involved]
        last_reason = ""
        for hook in chain[places[0] : places[-1]] if places else ():
            if target_of(hook) not in involved and hook["why_before_next"] == last_reason:
                continue
            last_reason = hook["why_before_next"]
            name = fitted(plain(f"  {hook['plugin']}/{hook['hook']}"), _name_width(width))
            absent = "" if target_of(hook) in involved else " (not called for this event)"
            reason = (last_reason + absent, "dim")
            yield from wrapped(width, reason, lead=f"{name.plain} ")


def _name_width(width: int) -> int:
    return min(36, width - 29)


def _run_rows(run: HookRun, width: int, bar: Text) -> Rows:
    name = fitted(plain("  ", run["plugin"], (f"/{run['hook']}", "dim")), _name_width(width))
    time = fitted(plain(_time(run)), 7, right=True)
    yield name + " " + fitted(plain(wording.outcome(run)), 19) + time + "  " + bar
    reason = run.get("reason") or _WHY_NOT.get(run["status"], "")
    rule = f"{run['rule']}: " if run.get("rule") else ""
    if run["status"] != "ok" and run["verdict"]:
        reason += f" (counted as {run['verdict']})"
    if rule or reason:
        yield from wrapped(width, (rule, "bold"), (reason, "dim"), lead="    ")
    for label, value in run.get("notes", {}).items():
        for item in value if isinstance(value, list) else [value]:
            yield from wrapped(width, (f"{label}: {as_text(item)}", "dim"), lead="    ")
    if "traceback" in run:
        yield from wrapped(width, (run["traceback"].rstrip(), "red"), lead=("    │ ", "dim"))


def _time(run: HookRun) -> str:
    return wording.latency(run["duration_ms"]) if run["duration_ms"] else ""


def _patches(event: Mapping[str, Any], changes: Sequence[Change], width: int) -> Rows:
    latest: dict[str, Any] = {}
    for change in changes:
        name = change["field"]
        before, latest[name] = latest.get(name, _value(event, name)), change["value"]
        yield from heading(f"Patch to {name}", f"by {change['by']}")
        yield from diff(
            width, *("" if each is None else as_text(each) for each in (before, latest[name]))
        )
        if before == latest[name]:
            yield from wrapped(width, ("The change is inside a secret, which is masked.", "dim"))


def _value(event: Mapping[str, Any], name: str) -> Any:
    table, dot, key = name.partition(".")
    return event.get(table, {}).get(key) if dot else event.get(name)


def _result(original: str, seen: str, width: int) -> Rows:
    if original == seen:
        yield from heading("Result", "with secrets masked")
        yield from quoted(width, original)
    else:
        yield from heading("Result")
        yield from beside(
            width, ("The original, secrets masked", original), ("What the model saw", seen)
        )
