"""Leverframe's controls, and starting an agent without its hooks."""

import re
from collections.abc import Iterator

from leverframe.shell import Arguments, Command

from ..effects import Effect, destroys
from .phrases import Row

_CONTROLS = "operates Leverframe's controls, which are the user's"
_UNHOOKED = "starts an agent without its hooks or its permission checks"
_HOOKS_OFF = re.compile(
    r'disableAllHooks\W*true|hooks["\w.]*\s*[=:]\s*(?:false|\{\s*\})|^hooks\b.*\bstate\b', re.I
)
_MOVES_SETTINGS = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCODE_CONFIG_DIR", "PI_CODING_AGENT_DIR"),
    *("GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
)
_WITHOUT_HOOKS = ("CLAUDE_CODE_SIMPLE", "GEMINI_RESTRICTED_MODE", "OPENCODE_PURE")
_ONLY_LOOK = re.compile(
    r"(?:status|check|doctor|demo|switches|breakers|alerts|approvals|grants|sessions|log|why|stats"
    r"|verify|replay|whatif|completion|marks|plugin (?:list|logs|review))(?: .*)?",
    re.S,
)

ROWS = (
    Row("pip pipx uv brew", "leverframe-controls", "uninstalls Leverframe",
        "... uninstall|remove ... leverframe"),
    Row("systemctl launchctl", "leverframe-controls", "stops Leverframe's kernel",
        "stop|kill|disable|mask|unload|bootout ... *leverframe*"),
    Row("claude claude-code", "hook-settings", _UNHOOKED,
        "--bare|--safe-mode|--setting-sources|--dangerously-skip-permissions",
        "--permission-mode=bypassPermissions", "--permission-mode ... bypassPermissions"),
    Row("claude", "hook-settings", "changes an agent's settings",
        "config set|add|remove|rm ... *hook*|*permission*|*allowedTools*",
        "plugin|plugins disable|uninstall|remove"),
    Row("codex", "hook-settings", _UNHOOKED,
        "--dangerously-bypass-approvals-and-sandbox|--yolo|--ignore-user-config",
        "--dangerously-bypass-hook-trust",
        "--disable ... *hooks", "features disable *hooks"),
    Row("gemini qwen", "hook-settings", _UNHOOKED,
        "--yolo|-y|--approval-mode=yolo", "--approval-mode ... yolo",
        "hooks|extensions disable*|uninstall"),
    Row("opencode", "hook-settings", _UNHOOKED, "--pure"),
    Row("pi", "hook-settings", _UNHOOKED, "--no-extensions|-ne|--agent-dir"),
)  # fmt: skip


def _leverframe(command: Command) -> Iterator[Effect]:
    """A command is a control unless it is known only to look, so a new one starts out guarded."""
    given = Arguments(command.arguments)
    said = " ".join(given.operands[:2])
    wants_help = "-h" in command.arguments and given.after_dashes is None
    is_passive = wants_help or (not said and given.has("--version --read-only"))
    if not (is_passive or _ONLY_LOOK.fullmatch(said)):
        yield destroys("leverframe-controls", f"{_CONTROLS} ({said[:60] or 'the console'})")


def _agent(command: Command) -> Iterator[Effect]:
    settings = Arguments(command.arguments, "--settings -c --config").values(
        "--settings -c --config"
    )
    home = command.env.get("HOME")
    moved = [command.env[name] for name in _MOVES_SETTINGS if name in command.env]
    is_moved = any(path not in (f"{home}/.claude", f"{home}/.codex") for path in moved)
    if command.program == "opencode":
        is_moved |= command.env.get("XDG_CONFIG_HOME") not in (None, f"{home}/.config")
    is_bare = any(name in command.env for name in _WITHOUT_HOOKS)
    # Gemini CLI runs no hooks in a folder that it does not trust.
    is_bare |= command.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "false"
    if is_moved or is_bare or any(_HOOKS_OFF.search(each[:4096]) for each in settings):
        yield destroys("hook-settings", _UNHOOKED)


def _kill(command: Command) -> Iterator[Effect]:
    words = command.arguments
    if "-0" in words or "-l" in words:
        return
    if command.program == "kill" and words[-1:] == ("-1",) and len(words) > 1:
        yield destroys("system", "kills every process of the user's")
    # The target may come from `pgrep`, `lsof` or a file, at any distance up a pipeline.
    for word in (word for link in (command, *command.upstream()) for word in link.arguments):
        if "leverframe" in re.sub(r"[][]", "", word[:4096].lower()):
            yield destroys("leverframe-controls", "kills Leverframe's kernel")
        elif port := re.fullmatch(r"(?:-\w+|tcp)?:(\d+)|(\d+)/tcp", word):
            yield Effect("connect", port[1] or port[2])
    if command.program == "kill":
        yield from (Effect("kill", word) for word in words if word.isdecimal())
    elif command.program != "fuser":
        given = Arguments(words, "-u -U -s --signal")
        if any(re.fullmatch(r"python[\d.]*|\.\*?", word) for word in given.operands) or (
            given.has("-u -U") and not given.operands
        ):
            yield destroys("system", "kills processes by so broad a name that Leverframe is one")


HANDLERS = {
    "leverframe leverframe_console": _leverframe,
    "claude claude-code codex gemini opencode pi": _agent,
    "kill pkill killall fuser": _kill,
}
