"""Deriving a manifest from a Claude Code plugin's files. What cannot be run is listed."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leverframe.config.document import Document, unknown
from leverframe.core.errors import LeverframeError
from leverframe.plugins.claude import layout, matching
from leverframe.plugins.claude.events import SLOTS
from leverframe.plugins.claude.manifest import Handler, HandlerManifest
from leverframe.plugins.claude.proposal import propose

MAX_TIMEOUT_S = 600
_OTHER_PARTS = ("commands", "agents", "skills", ".mcp.json", ".lsp.json", "output-styles")
_NEEDS_CLAUDE = {
    "prompt": "asks Claude Code's model",
    "agent": "starts a Claude Code subagent",
    "mcp_tool": "calls one of Claude Code's MCP tools",
}
_OPTION_TYPES = {"number": "number", "boolean": "boolean"}


def derive(
    folder: Path, shown: Path, chosen_name: str, fallback_name: str
) -> tuple[HandlerManifest, list[str], list[str]]:
    """The manifest, notes for the operator, and all that will not run. `shown` is for messages."""
    present = (folder / layout.MANIFEST).is_file()
    about = layout.read_json(folder / layout.MANIFEST, shown / layout.MANIFEST) if present else {}
    reader, description = _Reader(), about.get("description")
    for path, configuration in layout.configurations(folder, shown):
        reader.read(path, configuration)
        description = description or configuration.get("description")
    if others := [name for name in _OTHER_PARTS if (folder / name).exists()]:
        reader.unsupported.append(
            f"Its {', '.join(others)}: Leverframe runs only hooks. Those need it in Claude Code, "
            "which then runs the hooks a second time, unconfined."
        )
    permissions, notes = propose(
        folder, reader.handlers, settings=shown if shown.is_file() else None
    )
    name = str(about.get("name") or fallback_name).lower()
    data = {
        "name": chosen_name or re.sub(r"[^a-z0-9_]+", "-", name).strip("-_")[:64] or "hooks",
        "version": str(about.get("version") or "unversioned")[:64],
        "description": str(description or "")[:1000],
        "api": ">=1,<2",
        "hooks": reader.handlers,
        "permissions": permissions,
        "settings": dict(_options(about.get("userConfig"))),
    }
    manifest = Document(shown / layout.MANIFEST, "").validate(HandlerManifest, data)
    return manifest, notes, reader.unsupported


class _Reader:
    """As in Claude Code, a handler that cannot be used leaves the others working."""

    def __init__(self) -> None:
        self.handlers: list[Handler] = []
        self.unsupported: list[str] = []
        self._counts: Counter[str] = Counter()

    def read(self, path: Path, configuration: dict[str, Any]) -> None:
        if modules := configuration.get("modules"):
            self.unsupported.append(f"modules {modules}: they run inside Claude Code.")
        hooks = configuration.get("hooks", {})
        if not isinstance(hooks, dict) or not configuration.keys() & {"hooks", "modules"}:
            raise LeverframeError(
                f'{path}: hooks: Write it as {{"hooks": {{"PreToolUse": [...]}}}}.'
            )
        for event, groups in hooks.items():
            for index, group in enumerate(groups if isinstance(groups, list) else [None]):
                at = f"{path.name}: hooks.{event}[{index}]"
                if not (isinstance(group, dict) and isinstance(group.get("hooks"), list)):
                    self.unsupported.append(f'{at}: it should be {{"hooks": [...]}}, in a list.')
                    continue
                for place, given in enumerate(group["hooks"]):
                    try:
                        self._add(event, group.get("matcher") or "", given)
                    except LeverframeError as error:
                        self.unsupported.append(f"{at}.hooks[{place}]: {error}")

    def _add(self, event: str, matcher: Any, given: Any) -> None:
        if problem := _problem(event, matcher, given):
            raise LeverframeError(problem)
        slot = SLOTS[event]
        background = given.get("async") is True or given.get("asyncRewake") is True
        http = given["type"] == "http"
        data = {
            "name": f"{event}_{self._counts[event] + 1}",
            "phase": list(slot.phases),
            "effect": "observe" if background else slot.effect,
            "timeout_ms": max(
                1, int(min(given.get("timeout", slot.timeout_s), MAX_TIMEOUT_S) * 1e3)
            ),
            "event": event,
            "matcher": matcher,
            "condition": given.get("if", ""),
            "command": "" if http else given["command"],
            "args": given.get("args"),
            "shell": given.get("shell", "sh"),
            "url": given["url"] if http else "",
            "headers": given.get("headers", {}),
            "header_variables": given.get("allowedEnvVars", []),
            "rewakes": given.get("asyncRewake") is True,
        }
        handler = Document(Path("its fields"), "").validate(Handler, data)
        if given.get("onFailure") == "block" and handler.refuses:
            handler = handler.model_copy(update={"mandatory": True})
        # Claude Code runs identical handlers once.
        if all(each.model_copy(update={"name": handler.name}) != handler for each in self.handlers):
            self._counts[event] += 1
            self.handlers.append(handler)
            if slot.loses:
                self.unsupported.append(f"{handler.name} runs, but cannot {slot.loses}.")
            if handler.rewakes:
                self.unsupported.append(
                    f"{handler.name} cannot wake an idle session, so its message waits."
                )


def _problem(event: str, matcher: Any, given: Any) -> str:
    if event == "WorktreeCreate":
        return "it would replace the step in which Claude Code makes a worktree."
    if event not in SLOTS:
        return unknown("event", event, SLOTS)
    if not (isinstance(matcher, str) and (matching.is_valid(matcher) or not SLOTS[event].match_on)):
        return f"its matcher {matcher!r} is not a valid pattern, so it matches nothing."
    match given:
        case {"timeout": timeout} if type(timeout) not in (int, float) or not timeout > 0:
            return "its `timeout` should be a number of seconds."
        case {"type": str(kind)} if kind in _NEEDS_CLAUDE:
            return f"this `{kind}` handler {_NEEDS_CLAUDE[kind]}, which only Claude Code can."
        case {"type": "command", "command": str(command)} if command.strip():
            unsafe = "${user_config." in command and "args" not in given
            return "a shell command cannot use ${user_config}; give it `args`." if unsafe else ""
        case {"type": "http", "url": str(url)} if url.startswith(("http://", "https://")):
            return ""
    return 'it needs "type": "command" with a `command`, or "type": "http" with a `url`.'


def _options(declared: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """A plugin's `userConfig` becomes its settings."""
    for name, option in declared.items() if isinstance(declared, dict) else ():
        if isinstance(option, dict):
            text = "strings" if option.get("multiple") else "string"
            kind = _OPTION_TYPES.get(str(option.get("type")), text)
            yield name, {"type": kind, "default": option.get("default")}
