"""Claude Code's transcripts, read as the hook payloads that their sessions would have sent.

A session is one file, and each subagent another. A resumed session goes on in its file. A fork
begins with copies of its parent's rows, which keep their ids.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from leverframe.core.usage import Tally
from leverframe.hosts.claude.transcript import tally_of

DAMAGED = "cut off, or not JSON"
_TAIL_BYTES = 256 << 10
# What is known to say nothing that a hook is shown.
_ASIDES = frozenset(
    {
        *("attachment", "summary", "progress", "queue-operation", "last-prompt", "mode", "tag"),
        *("file-history-snapshot", "attribution-snapshot", "custom-title", "ai-title", "pr-link"),
        *("agent-name", "agent-color", "agent-setting", "permission-mode", "worktree-state"),
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
        *("atis-latch", "call-started", "cost-state", "tools-used", "content-replacement"),
    }
)
# Rows in the user's name that were never submitted as a prompt.
_ECHOES = ("<local-command-", "<command-", "<bash-", "[Request interrupted")
# A command that expands into a prompt. One that the host carries out itself begins with its name.
_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


@dataclass(slots=True)
class Step:
    key: str
    """The same for this step in every copy of the transcript."""
    time: float
    payload: dict[str, Any]
    branch: str = ""
    tally: Tally | None = None
    """The model's request that led to it."""
    parent: str = ""
    """The session that it was copied from, where the transcript says."""


@dataclass(slots=True)
class _Turn:
    """One message of the model's, with the results of its calls."""

    id: str
    first: Step | None = None
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By id, in the order of the calls. One that has not come yet is empty."""


def default_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "projects")


def find(path: Path) -> dict[str, list[Path]]:
    """The files of each session at or under a path. A parent comes before its forks."""
    real = Path(os.path.realpath(path))
    files = [real, *_files_under(real.with_suffix(""))] if real.is_file() else _files_under(real)
    openings = sorted((*_opening(file), file) for file in files)
    sessions: dict[str, list[Path]] = {}
    for _, _, session, file in openings:
        sessions.setdefault(session, []).append(file)
    return sessions


def read(files: list[Path], skipped: Counter[str]) -> list[Step]:
    """In the order of time. Each line that cannot be used is counted in `skipped`, by why."""
    steps = [step for file in files for step in _Transcript(skipped).read(file)]
    return sorted(steps, key=lambda step: step.time)


def last_heard(files: list[Path]) -> float:
    """By its last rows, since copying a file can change when it was written."""
    return max(
        max(map(_time, _rows(file, Counter(), file.stat().st_size - _TAIL_BYTES)), default=0)
        or file.stat().st_mtime
        for file in files
    )


def _files_under(top: Path) -> list[Path]:
    """Links are followed. A folder that is closed to us is listed, so that reading reports it."""
    files, errors, visited = list[Path](), list[OSError](), set[str]()
    for folder, below, names in os.walk(top, onerror=errors.append, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            below.clear()
            continue
        visited.add(real)
        files += (Path(folder, name) for name in names if name.endswith(".jsonl"))
    closed = (Path(error.filename) for error in errors if isinstance(error, PermissionError))
    return [*filter(os.path.isfile, files), *filter(os.path.exists, closed)]


def _opening(file: Path) -> tuple[float, float, str]:
    """When it begins, when it was last written, and whose it is."""
    session = ""
    for row in _rows(file, Counter()):
        session = session or str(row.get("sessionId", ""))
        if session and (began := _time(row)):
            return began, file.stat().st_mtime, session
    return 0, 0, session or file.stem


def _rows(file: Path, skipped: Counter[str], start: int = 0) -> Iterator[dict[str, Any]]:
    try:
        with file.open("rb") as lines:
            lines.seek(max(0, start))
            for line in filter(bytes.strip, lines):
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    row = None
                if isinstance(row, dict):
                    yield row
                else:
                    skipped[DAMAGED] += 1
    except OSError as error:
        skipped[f"the rest of {file}: {error.strerror}"] += 1


def _time(row: dict[str, Any]) -> float:
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return 0


class _Transcript:
    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._steps: list[Step] = []
        self._calls: dict[str, Step] = {}
        """Those that await their result."""
        self._turns: dict[str, _Turn] = {}
        """By agent, since early versions kept subagents in their session's file."""
        self._row: dict[str, Any] = {}
        self._time = 0.0
        self._cwd = "/"

    def read(self, file: Path) -> list[Step]:
        for row in _rows(file, self._skipped):
            kind = row.get("type")
            if kind in ("user", "assistant", "system"):
                self._hear(row)
            elif not (isinstance(kind, str) and kind in _ASIDES):
                self._skipped[f"of the unknown type {kind!r:.40}"] += 1
        return self._steps

    def _hear(self, row: dict[str, Any]) -> None:
        # Rows are in the order of events even where their times are not, as after a compaction.
        self._row, self._time = row, max(self._time, _time(row))
        self._cwd = row["cwd"] if isinstance(row.get("cwd"), str) else self._cwd
        match row:
            case _ if not (self._time and isinstance(row.get("sessionId"), str)):
                self._skipped["without a time or a session"] += 1
            case {"type": "system"}:
                pass
            case {"type": "assistant", "message": {"content": str() | list()} as message}:
                self._hear_model(message)
            case {"type": "user", "message": {"content": str() | list() as content}}:
                self._hear_user(content)
            case _:
                self._skipped[f"a message of the {row['type']} with no content"] += 1

    def _hear_model(self, message: dict[str, Any]) -> None:
        """A message has a row for each of its blocks."""
        row, start = self._row, len(self._steps)
        if parent := row.get("requestSessionId"):
            for step in reversed(self._steps):
                if step.parent:
                    break
                step.parent = str(parent)
        id = str(message.get("id") or self._key)
        turn = self._turns.get(self._agent)
        if turn is None or turn.id != id:
            self._end_turn()
            self._turns[self._agent] = turn = _Turn(id)
        said = len(self._steps)
        for block in _blocks(message["content"], "tool_use"):
            call = {"tool_name": block.get("name"), "tool_input": block.get("input")}
            call["tool_use_id"] = call_id = str(block.get("id", ""))
            turn.results[call_id] = {}
            self._calls[call_id] = self._add(
                "PreToolUse", call_id, model=message.get("model"), **call
            )
        text = _text(message["content"])
        if text and message.get("stop_reason") == "end_turn":
            self._add("SubagentStop" if self._agent else "Stop", last_assistant_message=text)
        turn.first = turn.first or next(iter(self._steps[said:]), None)
        if turn.first and isinstance(message.get("usage"), dict):
            turn.first.tally = tally_of(message)
        for step in self._steps[start:]:
            step.parent = str(parent or "")

    def _hear_user(self, content: Any) -> None:
        row, text = self._row, _text(content)
        if results := _blocks(content, "tool_result"):
            for block in results:
                self._hear_result(block, row.get("toolUseResult") if len(results) == 1 else None)
        elif row.get("isCompactSummary"):
            self._end_turn()
            self._add("SessionStart", source="compact")
        elif self._agent:
            if not row.get("parentUuid"):
                self._add("SubagentStart")
        elif not row.get("isMeta") and (typed := _as_typed(text)) is not None:
            self._end_turn()
            self._add("UserPromptSubmit", prompt=typed)

    def _hear_result(self, block: dict[str, Any], structured: Any) -> None:
        id = str(block.get("tool_use_id"))
        if (step := self._calls.pop(id, None)) is None:
            return
        call = {key: step.payload[key] for key in ("tool_name", "tool_input", "tool_use_id")}
        seen, start = block.get("content", ""), len(self._steps)
        if turn := self._turns.get(self._agent):
            turn.results[id] = {**call, "tool_response": seen}
        call |= {"cwd": step.payload["cwd"], "duration_ms": (self._time - step.time) * 1000}
        if not block.get("is_error"):
            response = structured if isinstance(structured, dict) else seen
            self._add("PostToolUse", id, tool_response=response, **call)
        elif not ("toolDenialKind" in self._row or _text(seen).startswith("<tool_use_error>")):
            # Those two never ran.
            self._add("PostToolUseFailure", id, error=_text(seen), **call)
        for result in self._steps[start:]:
            result.parent = step.parent

    def _end_turn(self) -> None:
        """Only what comes next shows that a turn has no more calls."""
        turn = self._turns.pop(self._agent, None)
        if turn and turn.first and (results := [*filter(None, turn.results.values())]):
            step = self._add("PostToolBatch", tool_calls=results)
            step.key, step.parent = f"{turn.first.key} batch", turn.first.parent

    def _add(self, name: str, part: str = "", **fields: Any) -> Step:
        row = self._row
        payload = {"hook_event_name": name, "session_id": row["sessionId"], "cwd": self._cwd}
        if self._agent:
            payload["agent_id"] = self._agent
        branch = str(row.get("gitBranch") or "")
        step = Step(f"{self._key} {name} {part}", self._time, payload | fields, branch)
        self._steps.append(step)
        return step

    @property
    def _agent(self) -> str:
        return str(
            self._row.get("agentId") or ("sidechain" if self._row.get("isSidechain") else "")
        )

    @property
    def _key(self) -> str:
        return str(self._row.get("uuid") or json.dumps(self._row))


def _as_typed(text: str) -> str | None:
    """`None` if it was never submitted as a prompt."""
    if command := _COMMAND.match(text):
        return " ".join(filter(None, command.groups()))
    return None if text.startswith(_ECHOES) else text


def _blocks(content: Any, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else ()
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text", "")) for block in _blocks(content, "text"))
