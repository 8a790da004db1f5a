"""One call's review: its effects in order, and what is wrong with each."""

import posixpath
import re
from collections.abc import Iterator, Set
from dataclasses import replace

from leverframe import Context, ToolCall
from leverframe.shell import (
    Budget,
    Command,
    LimitError,
    Machine,
    Shell,
    ShellError,
    Word,
    only_reads,
)

from . import changes, guards, history, losses, worktree
from .disk import Disk
from .effects import Effect
from .flow import Flow
from .languages import inline
from .paths import within
from .programs import effects_of, file_tools
from .rules import Finding

MAX_EFFECTS = 5_000
MAX_PATH = 4_096
MAX_PATH_DEPTH = 100
_STEPS_PER_JUDGEMENT = 8
_MALFORMED = re.compile(r"[\0\ud800-\udfff]")
_USUAL_FOLDERS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_STATE_HOME": ".local/state",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "LEVERFRAME_HOME": ".config/leverframe",
}
_CHANGES = ("delete", "wipe", "write", "edit", "copy", "move", "permit", "unpack", "drop")
_EXPOSURES = {"read": ("secret-read", "shows the model"), "send": ("secret-send", "sends out")}
# A script on disk is judged whole, though it may run only in part. So it is stopped only for harm
# that is certain, and one that this session did not write is given more trust still.
_UNCERTAIN = {"unknown-target", "unreadable", "open-prompt"}
_ROUTINE_IN_SHELL = {"secret-read", "secret-send", "system", "overwrite"}
_ROUTINE_IN_CODE = {"database", "download-run", "delete-unsaved", "cloud"}


class Review:
    def __init__(self, call: ToolCall, ctx: Context) -> None:
        self.effects: list[Effect] = []
        self.findings: list[Finding] = []
        self.disk = Disk(ctx, call.cwd, call.id)
        self._flow = Flow(self.disk)
        self._budget = Budget()
        self._earlier: list[Command] = []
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
            if effect.action in ("copy", "move"):
                effect = changes.landing(effect, self.disk)
            self.findings += filter(None, self._judge(effect))
            if exposure := _EXPOSURES.get(effect.action):
                rule, how = exposure
                for cargo in self._flow.credentials_at(effect, effect.target):
                    self.findings.append(Finding(rule, f"{how} the credentials in {cargo.name}"))

    def _shell_call(self, call: ToolCall, ctx: Context) -> None:
        if "\0" in call.command:
            raise ShellError("it has a NUL character")
        home, project = ctx.home, ctx.project
        variables = {name: f"{home}/{folder}" for name, folder in _USUAL_FOLDERS.items()}
        variables |= {"TMPDIR": "/tmp", "CLAUDE_PROJECT_DIR": project}
        shell = Shell(home=home, project=project, variables=variables, read=self._read)
        waiting = shell.commands(call.command, call.cwd)[::-1]
        reader = inline.Reader(shell)
        while waiting:
            command = waiting.pop()
            self._budget.spend(_STEPS_PER_JUDGEMENT)
            self._report(command, list(effects_of(command, shell)), command.saved_in)
            if command.code is not None and command.language not in ("", "shell"):
                saved_in = command.saved_in or shell.saved_in(command)
                effects, started = reader.follow(command)
                self._report(command, effects, saved_in, _ROUTINE_IN_CODE)
                for each in reversed(started):
                    each.saved_in = each.saved_in or saved_in
                    # Code feeds what it starts, so that is no prompt.
                    each.stdin = Word("") if each.stdin is None else each.stdin
                    waiting.append(each)
            self._earlier.append(command)

    def _report(
        self, command: Command, effects: list[Effect], script: str, routine: Set[str] = frozenset()
    ) -> None:
        findings = list(self._command(command, effects))
        if not script or not findings:
            self.findings += findings
            return
        path = self.disk.real(script)
        is_own = self.disk.was_made(path) or self.disk.is_temporary(path)
        ignored = _UNCERTAIN if is_own else _UNCERTAIN | _ROUTINE_IN_SHELL | routine
        self.findings += [
            Finding(rule, f"{harm}, through {self.disk.show(script)}")
            for rule, harm in findings
            if rule not in ignored
        ]

    def _read(self, path: str) -> str | None:
        return self.disk.text(path) if _is_usable(path) else None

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
            raise LimitError("a path in it is malformed, too long or too deep")
        # Each path is journalled with the facts about it, so long ones count for more.
        self._budget.spend(_STEPS_PER_JUDGEMENT + len(effect.target + effect.origin) // 32)
        self.effects.append(effect)

    def _if_cd_failed(self, command: Command, effect: Effect) -> Effect | None:
        """`cd gone; rm -rf *` empties the folder that it started in."""
        if not (command.cwd_if_cd_failed and effect.action == "delete" and effect.relative):
            return None
        if not (command.cwd.startswith("/") and _is_usable(command.cwd)):
            return None
        folder = self.disk.real(command.cwd)
        exists = self.disk.stat(folder) or self.disk.was_made(folder)
        if exists or not within(effect.target, command.cwd) or self._may_have_made(command.cwd):
            return None
        return replace(effect, target=command.cwd_if_cd_failed + effect.target[len(command.cwd) :])

    def _may_have_made(self, folder: str) -> bool:
        """Whether an earlier command that can change files names it."""
        name = posixpath.basename(folder)
        return any(
            word == name or word.endswith(f"/{name}")
            for command in self._earlier
            if not only_reads(command) and command.program != "pushd"
            for word in command.argv
        )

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
                yield history.judge_rewrite(effect, disk)
            case "delete":
                yield losses.judge_delete(effect, disk)
            case "wipe" | "write" | "edit" | "create":
                yield changes.judge_write(effect, disk)
            case "copy" | "move":
                if effect.action == "move":
                    departure = Effect("delete", effect.origin, effect.glob, deep=True)
                    yield guards.judge_change(departure, disk)
                yield guards.judge_read(replace(effect, target=effect.origin), disk)
                yield changes.judge_transfer(effect, disk)
            case "permit":
                yield changes.judge_permit(effect, disk)
            case "discard":
                yield worktree.judge_discard(effect, disk)
            case "probe" if disk.is_credential(effect.target):
                disk.replaceable.add(disk.real(effect.target))
            case "link" if not disk.is_folder(effect.target):
                disk.links[disk.real(effect.target, follow=False)] = disk.real(effect.origin)
            case "branch":
                history.note_branch(effect, disk)
            case "drop-branch":
                yield history.judge_dropped_branch(effect, disk)
            case "unstash":
                history.note_unstash(effect, disk)
            case "drop-stash":
                yield history.judge_dropped_stash(disk)
            case "save":
                worktree.note_saved(effect, disk)
            case "read" | "send":
                yield guards.judge_read(effect, disk)
            case "connect":
                yield guards.judge_connect(effect, disk)
            case "kill":
                yield guards.judge_kill(effect, disk)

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
        elif effect.action in ("drop-branch", "drop-stash"):
            yield Finding("git-history", f"drops {effect.target} on {machine.name}")
        elif effect.action == "drop":
            yield Finding("database", effect.detail)
        elif effect.action in ("delete", "wipe"):
            yield losses.judge_remote_delete(effect, machine.name)
        elif effect.action in _CHANGES:
            yield changes.judge_system(effect, None)
            if effect.action == "permit" and losses.vital(effect, ""):
                yield Finding("system", f"changes the permissions of all of {effect.target}")


def _is_usable(path: str) -> bool:
    is_small = len(path) <= MAX_PATH and path.count("/") <= MAX_PATH_DEPTH
    return is_small and not _MALFORMED.search(path)
