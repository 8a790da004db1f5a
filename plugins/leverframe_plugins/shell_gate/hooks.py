"""The gate: review the call, and turn the gravest finding into a verdict."""

from leverframe import Context, Prompt, ToolCall, ToolResult, Verdict, annotate, ask, deny
from leverframe.shell import display

from . import authorship
from .review import Review
from .rules import RULES, Finding

MAX_NOTES = 20
_RISKS = ("low", "medium", "high", "critical")


def judge(call: ToolCall, ctx: Context) -> Verdict | None:
    review = Review(call, ctx)
    review.disk.remember()
    if not review.findings and all(effect.action == "read" for effect in review.effects):
        return None
    findings = list(dict.fromkeys(review.findings))
    notes = {
        "effects": list(dict.fromkeys(map(str, review.effects))),
        "findings": [f"{rule}: {harm}" for rule, harm in findings],
    }
    noted = annotate(
        **{name: list(map(_plain, lines[:MAX_NOTES])) for name, lines in notes.items() if lines}
    )
    live = [finding for finding in findings if finding.rule not in ctx.settings["off"]]
    return _verdict(live, ctx.settings["ask"]) | noted if live else noted


def note_prompt(prompt: Prompt, ctx: Context) -> None:
    authorship.begin_turn(ctx)


def note_result(result: ToolResult, ctx: Context) -> None:
    if result.duration_ms is not None:
        authorship.note_call(result.duration_ms, ctx)


def _verdict(findings: list[Finding], softened: list[str]) -> Verdict:
    def denies(finding: Finding) -> bool:
        return RULES[finding.rule].verdict == "deny" and finding.rule not in softened

    worst, *others = sorted(
        findings, key=lambda each: (not denies(each), -_RISKS.index(RULES[each.rule].risk))
    )
    rule = RULES[worst.rule]
    # Whoever approves the call approves all of it, so they hear of the rest too.
    also = "".join(f" It also {_plain(finding.harm)}." for finding in others[:2])
    also += f" There are {len(others) - 2:,} more findings." if len(others) > 2 else ""
    reason = f"This call {_plain(worst.harm)}.{also} {rule.safer}"
    return (deny if denies(worst) else ask)(reason, rule=worst.rule, risk=rule.risk)


def _plain(text: str) -> str:
    return display(text)[:400].encode(errors="replace").decode()
