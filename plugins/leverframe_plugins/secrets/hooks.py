"""Secrets stay out of what the model reads, and go to nobody but their issuer."""

import os.path
from collections.abc import Sequence
from pathlib import Path

from leverframe import (
    Context,
    Secret,
    ToolBatch,
    ToolCall,
    ToolResult,
    Verdict,
    annotate,
    ask,
    contribute,
    deny,
    modify,
)

from .destinations import Trust, trust_in
from .marks import ADVICE, marks_used
from .sending import deliveries, is_served

_MAX_NAMED = 5


def redact(result: ToolResult, ctx: Context) -> Verdict | None:
    secrets = _guarded(ctx.secrets.find(result.text), ctx)
    if secrets and not result.ok:
        # A host that cannot apply this has the kernel raise the alert, so `review` need not.
        ctx.store.set("failed", [*(ctx.store.get("failed", list) or [])[-99:], result.call.id])
    return _redaction(secrets, ctx)


def redact_saved(result: ToolResult, ctx: Context) -> Verdict | None:
    """Apart from `redact`, because reading a file makes a hook impure."""
    if not result.saved or not os.path.isfile(result.saved):
        return None
    text = Path(result.saved).read_bytes().decode(errors="surrogateescape")
    return _redaction(_guarded(ctx.secrets.find(text), ctx), ctx)


def guard(call: ToolCall, ctx: Context) -> Verdict | None:
    # A plan, a list of tasks or a question to the user may well speak of a mark.
    if call.kind != "other" and (marks := marks_used(call, ctx)):
        reason = (
            f"{marks[0]} only stands for a value, so using it would lose or break the real one."
        )
        return deny(f"{reason} {ADVICE}", rule="mark-written")
    if call.kind in ("write", "edit") and not is_served(call):
        return None
    secrets = _guarded(ctx.secrets.find_in(call.args), ctx)
    doubt = None
    for secret, place in deliveries(call, secrets, ctx) if secrets else ():
        trust = trust_in(place, secret, call, ctx.settings["trusted_domains"])
        if trust is Trust.NONE:
            return deny(_leak(secret, place.name), rule="secret-sent", risk="critical")
        if trust is Trust.UNSURE:
            doubt = doubt or ask(_leak(secret, place.name), rule="secret-maybe-sent", risk="high")
    return doubt


def review(batch: ToolBatch, ctx: Context) -> Verdict:
    """A batch shows its results as the model gets them, even those that no other hook saw."""
    verdict, reported = Verdict(), ctx.store.get("failed", list) or []
    for result in batch.results:
        secrets = _guarded(ctx.secrets.find(result.text), ctx)
        if secrets and result.call.id not in reported:
            known = {secret.value for secret in ctx.secrets.find_in(result.call.args)}
            if news := [secret for secret in secrets if secret.value not in known]:
                alert = f"{_named(news)} reached the model in the result of {result.subject[:200]}"
                verdict |= annotate(alert=f"{alert}. Redaction was not applied, so rotate it.")
        if _needs_advice(result, ctx):
            verdict |= contribute(ADVICE, name="marks")
    return verdict


def _needs_advice(result: ToolResult, ctx: Context) -> bool:
    if ADVICE in result.text:
        return False
    # An edit whose old text holds a mark fails in the host, before any gate can say why.
    if result.call.kind == "edit" and ctx.secrets.marks_in(str(result.call.args)):
        return True
    return bool(ctx.secrets.marks_in(result.text)) and ctx.store.add(f"marks:{ctx.agent}") == 1


def _guarded(secrets: Sequence[Secret], ctx: Context) -> list[Secret]:
    allowed = {entry.strip("[] ").rpartition(":")[2] for entry in ctx.settings["allow"]}
    return [secret for secret in secrets if secret.fingerprint not in allowed]


def _redaction(secrets: Sequence[Secret], ctx: Context) -> Verdict | None:
    if not secrets:
        return None
    return modify(
        f"The result holds {_named(secrets)}.",
        rule="secret-in-result",
        redact=ctx.secrets.redactions(secrets),
        sensitivity="high",
    )


def _named(secrets: Sequence[Secret]) -> str:
    more = len(secrets) - _MAX_NAMED
    named = ", ".join(secret.mark for secret in secrets[:_MAX_NAMED])
    return f"{named} and {more:,} more" if more > 0 else named


def _leak(secret: Secret, place: str) -> str:
    owner = f", but it belongs to {secret.issuers[0]}" if secret.issuers else ""
    return (
        f"This would send {secret.mark} to {place[:200]}{owner}. Leave the secret out. If it is "
        f'meant to go there, the user can add "{secret.fingerprint}" to `allow`, or the domain to '
        "`trusted_domains`, under [plugins.secrets] in Leverframe's config.toml."
    )
