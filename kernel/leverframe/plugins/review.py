"""All that an operator is told about a plugin before approving it, in plain words."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from leverframe import sandbox
from leverframe.client.home import Home
from leverframe.config.policy import Policy
from leverframe.core.errors import LeverframeError
from leverframe.core.failure import failure_policy
from leverframe.core.hooks import Effect, Hook
from leverframe.core.phases import Policy as FailurePolicy
from leverframe.core.secrets import Detector
from leverframe.core.verdicts import Act, Risk
from leverframe.plugins import files, signature
from leverframe.plugins.admission import objections
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.claude.manifest import HandlerHook
from leverframe.plugins.installation import Installation, Shelf
from leverframe.plugins.manifest import Manifest
from leverframe.plugins.risk import assess, sight

Change = Literal["", "new", "gone", "changed"]

# A command in a settings file can hold a key.
_DETECTOR = Detector(os.urandom(16))
_MAY: Mapping[Act, str] = {
    "modify": "change",
    "contribute": "add context",
    "inject": "message the agent",
    "ask": "hold for you",
    "skip": "skip",
    "deny": "block",
    "abort": "end the run",
    "approve": "approve",
}
_ROOTS = {
    "/": "every file but Leverframe's own",
    "~": "your whole home folder",
    "$PROJECT": "each session's project",
    "$TRANSCRIPT": "each session's whole conversation",
}
_KINDS = {
    "read": "read your files",
    "write": "write your files",
    "network": "use the network",
    "env": "read variables",
    "subprocess": "start programs",
}
_ON_FAILURE: Mapping[FailurePolicy, str] = {
    "continue": "the event goes on without it",
    "ask": "you are asked",
    "deny": "the operation is refused",
    "skip": "the operation is skipped",
    "withhold": "the result is withheld",
    "abort": "the run ends",
}


@dataclass(frozen=True, slots=True)
class HookRow:
    phase: str
    hook: str
    effect: Effect
    tools: list[str]
    sees: str
    may: str
    runs: str
    """For a Claude Code handler, its event and its command or address."""
    timeout_ms: int
    on_failure: str
    enabled: bool
    change: Change

    def __str__(self) -> str:
        tools = f" ({', '.join(self.tools)})" if self.tools else ""
        return (
            f"It {self.sees}{tools}, and may: {self.may}. If it fails or takes over "
            f"{self.timeout_ms / 1000:g} s, {self.on_failure}."
        )


@dataclass(frozen=True, slots=True)
class PermissionRow:
    kind: str
    text: str
    reason: str
    """The author's words, unchecked."""
    change: Change


@dataclass(frozen=True, slots=True)
class FileRow:
    path: str
    size: int
    change: Change


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    name: str
    version: str
    kind: Literal["leverframe", "claude"]
    replaces: str
    """The installed version, if this is an update."""
    description: str
    source: str
    digest: str
    risk: Risk
    risk_reasons: list[tuple[Risk, str]]
    signer: str
    confined: bool
    isolation: str
    hooks: list[HookRow]
    permissions: list[PermissionRow]
    files: list[FileRow]
    unsupported: list[str]
    notes: list[str]
    objections: list[str]
    """Why it cannot be installed."""

    @property
    def title(self) -> str:
        if self.replaces:
            return f"Review update: {self.name} {self.replaces} -> {self.version}"
        return f"Review: {self.name} {self.version}"

    @property
    def is_high_risk(self) -> bool:
        return self.risk in ("high", "critical")

    @property
    def withheld(self) -> str:
        """The kinds of permission that it does without."""
        held = {row.kind for row in self.permissions if row.change != "gone"}
        held |= {"read"} if "write" in held else set()
        lacking = [words for kind, words in _KINDS.items() if kind not in held]
        return f"It does not ask to: {', '.join(lacking)}." if lacking else ""

    @property
    def size(self) -> str:
        present = [row for row in self.files if row.change != "gone"]
        kilobytes = math.ceil(sum(row.size for row in present) / 1000)
        return f"{len(present):,} file{'s' * (len(present) != 1)}, {kilobytes:,} kB"

    @property
    def asks_for_more(self) -> bool:
        new_hook = any(row.change == "new" and row.enabled for row in self.hooks)
        return new_hook or any(row.change == "new" for row in self.permissions)


def review(home: Home, candidate: Candidate) -> Review:
    installation, shelf, policy = candidate.installation, Shelf.of(home), Policy.read(home)
    manifest, old = installation.approved(), shelf.find(installation.name)
    before = _approved(old)
    signers = [*policy.signers(), home.config.with_name("allowed_signers")]
    signer = signature.signer_of(candidate.folder, signers)
    unenforced = sandbox.why_unenforced()
    risk, reasons = assess(manifest, confined=not unenforced)
    notes = list(candidate.notes)
    if old and old.source != installation.source:
        notes.append(f"The installed {old.name} came from {old.source}. This one gets its data.")
    if installation.linked:
        notes.append("It is linked: each save goes live unreviewed, until it asks for more.")
    return Review(
        name=manifest.name,
        version=manifest.version,
        kind=installation.kind,
        replaces=str(old.manifest.get("version")) if old else "",
        description=manifest.description,
        source=str(installation.source),
        digest=f"sha256:{installation.digest}",
        risk=risk,
        risk_reasons=reasons,
        signer=str(signer),
        confined=not unenforced,
        isolation=_isolation(unenforced),
        hooks=list(_hooks(installation, manifest, before)),
        permissions=_permissions(manifest, before),
        files=list(_files(candidate, shelf, old)),
        unsupported=candidate.unsupported,
        notes=notes,
        objections=objections(installation, candidate.folder, policy),
    )


def _approved(installation: Installation | None) -> Manifest | None:
    try:
        return installation.approved() if installation else None
    except LeverframeError:
        return None


def _isolation(unenforced: str) -> str:
    if unenforced:
        return (
            f"your user, in a process of its own but NOT confined: {unenforced}. It can do all "
            "that you can, whatever it declares."
        )
    return (
        "a confined process. Linux holds it to the permissions listed, plus its own data folder "
        "and the system's programs and libraries."
    )


def _hooks(installation: Installation, now: Manifest, before: Manifest | None) -> Iterator[HookRow]:
    everything = installation.choices.model_copy(update={"without": []})
    offered = _shown(everything.applied(installation.declared()))
    kept, earlier = _shown(now), _shown(before) if before else []
    for hook in offered:
        enabled = hook.phase.name not in installation.choices.without
        known = any(_covers(old, hook) and old.timeout_ms >= hook.timeout_ms for old in earlier)
        yield _row(hook, enabled, "new" if before and enabled and not known else "")
    for hook in earlier:
        if not any(_covers(new, hook) for new in kept):
            yield _row(hook, False, "gone")


def _shown(manifest: Manifest) -> list[Hook]:
    return [hook for hook in manifest.declared_hooks() if not hook.second_look]


def _covers(wide: Hook, narrow: Hook) -> bool:
    tools = not wide.tools or bool(narrow.tools and narrow.tools <= wide.tools)
    same_place = wide.phase is narrow.phase and wide.mandatory >= narrow.mandatory
    return same_place and tools and wide.acts >= narrow.acts


def _row(hook: Hook, enabled: bool, change: Change) -> HookRow:
    acts = hook.acts if "approve" in hook.grants else hook.acts - {"approve"}
    return HookRow(
        phase=hook.phase.name,
        hook=hook.name,
        effect=hook.effect,
        tools=sorted(hook.tools),
        sees=sight(hook)[1],
        may=", ".join(words for act, words in _MAY.items() if act in acts) or "only watch",
        runs=_DETECTOR.mask(str(hook.handler)) if isinstance(hook, HandlerHook) else "",
        timeout_ms=hook.timeout_ms,
        on_failure=_ON_FAILURE[failure_policy(hook)],
        enabled=enabled,
        change=change,
    )


def _permissions(now: Manifest, before: Manifest | None) -> list[PermissionRow]:
    wanted, earlier = list(_asks(now)), list(_asks(before or now))
    reasons: dict[str, str] = now.permissions.model_dump()["reasons"]
    rows = [
        PermissionRow(kind, text, reasons.get(kind, ""), "" if (kind, text) in earlier else "new")
        for kind, text in wanted
    ]
    rows += [PermissionRow(*each, "", "gone") for each in earlier if each not in wanted]
    return sorted(rows, key=lambda row: ("new", "", "gone").index(row.change))


def _asks(manifest: Manifest) -> Iterable[tuple[str, str]]:
    declared = manifest.permissions
    yield from ((grant, f"Use the high-risk grant `{grant}`") for grant in manifest.grants)
    if declared.network:
        yield "network", "Connect to any address"
    if declared.subprocess:
        yield "subprocess", "Start programs, under the same limits"
    yield from (("write", f"Read and write {_spelled(path)}") for path in declared.write)
    yield from (("read", f"Read {_spelled(path)}") for path in declared.read)
    yield from (("env", f"Read the variable {name}") for name in declared.env)


def _spelled(path: str) -> str:
    return f"{path} ({_ROOTS[path]})" if path in _ROOTS else path


def _files(candidate: Candidate, shelf: Shelf, old: Installation | None) -> Iterator[FileRow]:
    code = shelf.code(old) if old else None
    earlier = files.listing(code) if code and code.is_dir() else candidate.files
    for name, value in candidate.files.items():
        change: Change = (
            "new" if name not in earlier else "" if earlier[name] == value else "changed"
        )
        yield FileRow(name, (candidate.folder / name).lstat().st_size, change)
    yield from (FileRow(name, 0, "gone") for name in earlier if name not in candidate.files)
