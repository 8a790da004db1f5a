import hashlib
from collections.abc import Mapping
from typing import Any

from leverframe import Context, ModelRequest, ModelResponse, Notice, Verdict, annotate, modify


def route(request: ModelRequest, ctx: Context) -> Verdict | None:
    settings, store, arm = ctx.settings, ctx.store, _arm(ctx)
    model = (arm and arm["model"]) or request.model
    fallbacks = [name for name in settings["fallback"] if name != model]
    step = min(store.count("step"), len(fallbacks))
    if store.count("failures") >= settings["failures"] and step < len(fallbacks):
        step += 1
        store.set("step", step)
        store.set("failures", None)
    store.set(f"waiting:{ctx.agent}", True)

    verdict = None
    if step:
        reason = f"{model} failed {settings['failures']} times in a row."
        verdict = modify(reason, rule="fallback", model=fallbacks[step - 1])
    elif model != request.model:
        verdict = modify(rule="arm", model=model)
    if arm is None:
        return verdict
    noted = annotate(arm=arm["name"], badge=f"arm {arm['name']}")
    return verdict | noted if verdict else noted


def note_response(response: ModelResponse, ctx: Context) -> None:
    _settle(ctx, failed=bool(response.error))


def note_failure(notice: Notice, ctx: Context) -> None:
    _settle(ctx, failed=True)


def _settle(ctx: Context, failed: bool) -> None:
    """Once for each request, since a host may report one failure both ways."""
    if ctx.store.get(key := f"waiting:{ctx.agent}", bool):
        ctx.store.set(key, None)
        ctx.store.set("failures", ctx.store.count("failures") + 1 if failed else None)


def _arm(ctx: Context) -> Mapping[str, Any] | None:
    """The same for a session on any machine, and after any restart."""
    arms: tuple[Mapping[str, Any], ...] = ctx.settings["arms"]
    digest = hashlib.sha256(f"{ctx.settings['experiment']}:{ctx.session}".encode()).digest()
    ticket = int.from_bytes(digest[:8]) * sum(arm["weight"] for arm in arms) >> 64
    for arm in arms:
        if (ticket := ticket - arm["weight"]) < 0:
            return arm
    return None
