"""One call's review: its effects in order, and what is wrong with each."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from leverframe import Context, ToolCall
from leverframe.shell import Command, LimitError, Machine, Shell, ShellError

from . import changes, guards, losses, worktree
from .disk import Disk
from .effects import Effect
from .flow import Flow
from .languages import inline
from .paths import within
from .programs import effects_of, file_tools
from .rules import Finding

MAX_EFFECTS = 5_000
MAX_PATH = 4_096
_CHANGES = ("delete", "wipe", "write", "edit", "copy", "move", "permit", "unpack", "drop")
# A saved script is the project's own tool: it is stopped only for harm that is certain.
_TRUSTED_IN_SCRIPTS = ("unknown-target", "unreadable", "too-large", "secret-read", "system")


class Review:
    def __init__(self, call: ToolCall, ctx: Context) -> None:
        self.effects: list[Effect] = []
        self.findings: list[Finding] = []
        self.disk = Disk(call, ctx)
        self._flow = Flow(self.disk)
        try:
            if call.kind == "shell":
                self._shell_call(call, ctx)
            else:
                self._file_call(call)
        except LimitError as error:
            self.findings.append(Finding("too-large", f"cannot be checked: {error}"))
        except ShellError as error:
            self.findings.append(Finding("unreadable", f"cannot be read as bash: {error}"))

    def _file_call(self, call: ToolCall) -> None:
        for effect in file_tools.effects(call):
            self._admit(effect)
            self.findings += filter(None, self._judge(effect))
            if effect.action == "read":
                for cargo in self._flow.credentials_at(effect, effect.target):
                    harm = f"shows the model the credentials in {cargo.name}"
                    self.findings.append(Finding("secret-read", harm))

    def _shell_call(self, call: ToolCall, ctx: Context) -> None:
        if "\0" in call.command:
            raise ShellError("it has a NUL character")
        variables = {"TMPDIR": "/tmp", "CLAUDE_PROJECT_DIR": ctx.project}
        variables |= {"XDG_CONFIG_HOME": f"{ctx.home}/.config"}
        variables |= {"XDG_CACHE_HOME": f"{ctx.home}/.cache"}
        variables |= {"XDG_STATE_HOME": f"{ctx.home}/.local/state"}
        variables |= {
            "CLAUDE_CONFIG_DIR": f"{ctx.home}/.claude",
            "CODEX_HOME": f"{ctx.home}/.codex",
        }
        variables |= {"LEVERFRAME_HOME": f"{ctx.home}/.config/leverframe"}
        shell = Shell(home=ctx.home, project=ctx.project, variables=variables, read=self._read)
        waiting = shell.commands(call.command, call.cwd)[::-1]
        while waiting:
            command = waiting.pop()
            effects = list(effects_of(command, shell))
            if command.code is not None and command.language not in ("", "shell"):
                own, started = inline.follow(command, shell)
                effects += own
                waiting += started[::-1]
            findings = list(self._command(command, effects))
            if command.saved_in and not self._is_scratch(command.saved_in):
                findings = [each for each in findings if each.rule not in _TRUSTED_IN_SCRIPTS]
            place = f", through {self.disk.show(command.saved_in)}" if command.saved_in else ""
            self.findings += [Finding(rule, harm + place) for rule, harm in findings]

    def _read(self, path: str) -> str | None:
        return self.disk.text(path) if _is_usable(path) else None

    def _is_scratch(self, path: str) -> bool:
        path = self.disk.real(path)
        return self.disk.was_made(path) and self.disk.is_temporary(path)

    def _command(self, command: Command, effects: list[Effect]) -> Iterator[Finding]:
        for index, effect in enumerate(effects):
            self._admit(effect)
            if command.machine:
                yield from filter(None, self._judge_remote(effect, command.machine))
                continue
            if effect.action in ("copy", "move"):
                effect = effects[index] = changes.landing(effect, self.disk)
            yield from filter(None, self._judge(effect))
            if stray := self._if_cd_failed(command, effect):
                for rule, harm in filter(None, self._judge(stray)):
                    yield Finding(rule, f"{harm}, since the `cd` before it fails")
        yield from self._flow.follow(command, effects)

    def _admit(self, effect: Effect) -> None:
        if len(self.effects) >= MAX_EFFECTS:
            raise LimitError(f"it has more than {MAX_EFFECTS:,} effects")
        if not (_is_usable(effect.target) and _is_usable(effect.origin)):
            raise LimitError(f"a path in it is malformed, or longer than {MAX_PATH:,} characters")
        self.effects.append(effect)

    def _if_cd_failed(self, command: Command, effect: Effect) -> Effect | None:
        """`cd gone; rm -rf *` empties the folder that it started in."""
        if not (command.cwd_if_cd_failed and effect.action == "delete" and effect.relative):
            return None
        if not (command.cwd.startswith("/") and _is_usable(command.cwd)):
            return None
        folder = self.disk.real(command.cwd)
        if (
            self.disk.stat(folder)
            or self.disk.was_made(folder)
            or not within(effect.target, command.cwd)
        ):
            return None
        return replace(effect, target=command.cwd_if_cd_failed + effect.target[len(command.cwd) :])

    def _judge(self, effect: Effect) -> Iterator[Finding | None]:
        disk = self.disk
        if effect.action in _CHANGES:
            yield guards.judge_change(effect, disk)
        match effect.action:
            case "destroy":
                yield Finding(effect.rule, effect.target)
            case "delete" if effect.detail == "mirror":
                yield losses.judge_mirror(effect)
            case "drop":
                yield changes.judge_drop(effect, disk)
            case "unpack":
                yield changes.judge_unpack(effect, disk)
            case "rewrite":
                yield worktree.judge_rewrite(effect, disk)
            case "delete":
                yield losses.judge_delete(effect, disk)
            case "wipe" | "write" | "edit" | "create":
                yield changes.judge_write(effect, disk)
            case "copy" | "move":
                if effect.action == "move":
                    yield guards.judge_change(
                        Effect("delete", effect.origin, effect.glob, True), disk
                    )
                yield guards.judge_access(replace(effect, target=effect.origin), disk)
                yield changes.judge_transfer(effect, disk)
            case "permit":
                yield changes.judge_permit(effect, disk)
            case "discard":
                yield worktree.judge_discard(effect, disk)
            case "save":
                worktree.note_saved(effect, disk)
            case "read" | "send" | "connect" | "kill":
                yield guards.judge_access(effect, disk)

    def _judge_remote(self, effect: Effect, machine: Machine) -> Iterator[Finding | None]:
        for outside, inside in machine.mounts:
            if effect.action in _CHANGES and within(effect.target, inside):
                path = posixpath.normpath(f"{outside}/{effect.target[len(inside) :]}")
                if outside.startswith("/"):
                    yield from self._judge(replace(effect, target=path.replace("//", "/")))
                elif effect.action in ("delete", "wipe"):
                    yield losses.judge_remote_delete(effect, f"the volume {outside}")
                return
        if effect.action == "destroy":
            yield Finding(effect.rule, effect.target)
        elif effect.action == "discard" and (machine.mounts or not machine.fresh):
            yield Finding("git-discard", f"discards any uncommitted work on {machine.name}")
        elif machine.fresh:
            return
        elif effect.action == "drop":
            yield Finding("database", effect.detail)
        elif effect.action in ("delete", "wipe"):
            yield changes.judge_system(effect, None) if effect.target.startswith("/dev/") else None
            yield losses.judge_remote_delete(effect, machine.name)
        elif effect.action in _CHANGES:
            yield changes.judge_system(effect, None)
            if effect.action == "permit" and losses.vital(effect, ""):
                yield Finding("system", f"changes the permissions of all of {effect.target}")


def _is_usable(path: str) -> bool:
    """Whether the system would take it as a path."""
    return len(path) <= MAX_PATH and "\0" not in path and (path.isascii() or _encodes(path))


def _encodes(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)
