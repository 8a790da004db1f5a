"""Runs a Claude Code plugin's handlers, inside its confined workers."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from leverframe.core.chain import Call
from leverframe.core.errors import BadReplyError
from leverframe.core.events import ToolCall
from leverframe.core.values import encode
from leverframe.core.verdicts import Verdict, approve
from leverframe.engine.context import HookContext
from leverframe.engine.handlers.payloads import payload_for
from leverframe.engine.handlers.replies import ALLOWED, verdict_of
from leverframe.plugins.claude import matching
from leverframe.plugins.claude.manifest import Handler, HandlerHook
from leverframe.plugins.files import TamperedError
from leverframe.runners.code import Raised
from leverframe.runners.crew import Crew
from leverframe.runners.handler import Job
from leverframe.runners.runner import Lease

_REMEMBERED_ALLOWS = 32
_HIT_A_LIMIT = re.compile(
    r"Permission denied|Read-only file system|not permitted|No such file|EACCES|EROFS|ENOENT"
    r"|Could not resolve|name resolution|EAI_AGAIN"
)


class HandlerRunner:
    def __init__(self, crew: Crew) -> None:
        self.crew = crew

    async def call(self, call: Call, lease: Lease) -> object:
        assert isinstance(lease, HookContext)
        hook, event, arrival = call.hook, call.event, lease.arrival
        if not isinstance(hook, HandlerHook):
            return _carry_allow(event.tool, lease)
        handler = hook.handler
        fired = arrival.native.get("hook_event_name") if arrival.host == "claude" else "PreToolUse"
        if hook.phase.name == "tool.call.before" and fired != handler.event:
            return None
        if handler.condition and not matching.holds(handler.condition, event.tool, lease.project):
            return None
        try:
            # A command is read from disk each time it runs.
            await self.crew.check_files()
        except TamperedError as error:
            return Raised(str(error))
        request = ("handler", self._job(handler, call, lease))
        match await self.crew.request(request, lease, call.timeout_ms, hook.effect == "observe"):
            case [int(status), str(out), str(err)]:
                try:
                    verdict = verdict_of(hook, event, arrival, status, out, err)
                except (BadReplyError, ValueError) as error:
                    return _failure(Raised(str(error)), hook) if status else BadReplyError(error)
                if verdict and verdict.notes.get(ALLOWED) is True and event.tool:
                    _remember_allow(event.tool, verdict, lease)
                return verdict
            case Raised() as raised:
                return _failure(raised, hook)
        return None

    def close(self) -> None:
        self.crew.close()

    def _job(self, handler: Handler, call: Call, lease: HookContext) -> Job:
        quarters = self.crew.quarters
        payload = payload_for(handler.event, call.event, lease.arrival, lease.state)
        options = {key: _text(value) for key, value in lease.settings.items() if value is not None}
        folders = {
            "CLAUDE_PLUGIN_ROOT": str(quarters.seal.folder),
            "CLAUDE_PLUGIN_DATA": str(quarters.data),
            "CLAUDE_PROJECT_DIR": lease.state.hints.get("project") or lease.project,
        }
        known = folders | {f"user_config.{key}": value for key, value in options.items()}
        if handler.args is None:
            # The shell expands the variables itself, so that a folder's name cannot be code.
            argv = ["/bin/sh" if handler.shell == "sh" else "bash", "-c", handler.command]
        else:
            argv = [_filled(word, known) for word in (handler.command, *handler.args)]
        field = handler.slot.match_on
        return Job(
            payload=encode(payload) + b"\n",
            cwd=str(payload.get("cwd", lease.project)),
            env={
                **folders,
                **{f"CLAUDE_PLUGIN_OPTION_{key.upper()}": value for key, value in options.items()},
                "CLAUDE_CODE_SESSION_ID": lease.session,
                "PYTHONDONTWRITEBYTECODE": "1",
                # For uv, npx and their like, on machines where the home folder has no stand-in.
                "XDG_CACHE_HOME": f"{quarters.data}/cache",
                "npm_config_cache": f"{quarters.data}/cache/npm",
            },
            argv=[] if handler.url else argv,
            url=_filled(handler.url, known),
            headers={name: _filled(text, known) for name, text in handler.headers.items()},
            header_variables=handler.header_variables,
            matcher=matching.unbounded(handler.matcher) if field else "",
            subject=matching.subject(call.event, field),
        )


def _failure(raised: Raised, hook: HandlerHook) -> Raised:
    if not _HIT_A_LIMIT.search(raised.cause):
        return raised
    widen = (
        f"`leverframe plugin update {hook.plugin}` with --read, --write or --network allows more"
    )
    return Raised(f"{raised.cause} (it is confined; {widen})")


def _filled(text: str, known: Mapping[str, str]) -> str:
    return re.sub(r"\$\{([\w.]+)\}", lambda found: known.get(found[1], found[0]), text)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


def _remember_allow(call: ToolCall, verdict: Verdict, lease: Lease) -> None:
    patched = {**call.args, **verdict.patches.get("args", {})}
    allowed = [*(lease.store.get(ALLOWED, list) or ()), _identity(call, patched)]
    lease.store.set(ALLOWED, allowed[-_REMEMBERED_ALLOWS:])


def _carry_allow(call: ToolCall | None, lease: Lease) -> Verdict | None:
    """A pass is never sent as "allow", so an allowed call is approved when the host asks."""
    allowed = lease.store.get(ALLOWED, list) or []
    if call is None or (identity := _identity(call, call.args)) not in allowed:
        return None
    lease.store.set(ALLOWED, [each for each in allowed if each != identity])
    return approve("Its PreToolUse hook allowed this call.")


def _identity(call: ToolCall, args: Mapping[str, Any]) -> str:
    given = {key: value for key, value in args.items() if value is not None}
    return hashlib.sha256(
        json.dumps([call.name, call.cwd, given], sort_keys=True).encode()
    ).hexdigest()
