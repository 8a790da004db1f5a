"""The gate: review the call, and turn the gravest finding into a verdict."""

from leverframe import Context, ToolCall, Verdict, annotate, ask, deny
from leverframe.shell import display

from .review import Review
from .rules import RULES, Finding

MAX_NOTES = 20
_RISKS = ("low", "medium", "high", "critical")


def judge(call: ToolCall, ctx: Context) -> Verdict | None:
    review = Review(call, ctx)
    review.disk.remember()
    findings = list(dict.fromkeys(review.findings))
    notes = {
        "effects": list(dict.fromkeys(map(str, review.effects)))[:MAX_NOTES],
        "findings": [_plain(f"{rule}: {harm}") for rule, harm in findings[:MAX_NOTES]],
    }
    if not any(notes.values()):
        return None
    noted = annotate(**{name: list(map(_plain, lines)) for name, lines in notes.items() if lines})

    def denies(finding: Finding) -> bool:
        return RULES[finding.rule].verdict == "deny" and finding.rule not in ctx.settings["ask"]

    live = [finding for finding in findings if finding.rule not in ctx.settings["off"]]
    if not live:
        return noted
    live.sort(key=lambda each: (not denies(each), -_RISKS.index(RULES[each.rule].risk)))
    worst, rule = live[0], RULES[live[0].rule]
    # Whoever approves the call approves all of it, so they hear of the rest too.
    others = "".join(f" It also {_plain(finding.harm)}." for finding in live[1:3])
    others += f" There are {len(live) - 3:,} more findings." if len(live) > 3 else ""
    reason = f"This call {_plain(worst.harm)}.{others} {rule.safer}"
    return (deny if denies(worst) else ask)(reason, rule=worst.rule, risk=rule.risk) | noted


def _plain(text: str) -> str:
    return display(text)[:400].encode(errors="replace").decode()
