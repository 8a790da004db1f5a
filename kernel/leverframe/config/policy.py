"""An administrator's rules for plugins and switches. They outrank the user's settings."""

import os.path
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from leverframe.client.home import Home
from leverframe.config.document import Document, Table, unknown
from leverframe.core.phases import PHASES
from leverframe.core.switches import Mode, Switch, Target
from leverframe.core.verdicts import SEVERITY, Risk

SYSTEM_POLICY = Path(
    "/Library/Application Support" if sys.platform == "darwin" else "/etc", "leverframe/policy.toml"
)
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"


def _known_phase(name: str) -> str:
    if name not in PHASES:
        raise ValueError(unknown("phase", name, PHASES))
    return name


def _possible_plugin(name: str) -> str:
    """It need not be installed, but a ban or a lock that can fit nothing is a mistake."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"No plugin can be named {name!a}; use a-z, 0-9, - and _")
    return name


PhaseName = Annotated[str, AfterValidator(_known_phase)]
_PluginName = Annotated[str, AfterValidator(_possible_plugin)]


class Lock(Table):
    plugin: _PluginName = ""
    phase: PhaseName = ""
    hook: str = ""
    mode: Mode = "on"

    @model_validator(mode="after")
    def _names_the_plugin_of_its_hook(self) -> Self:
        if self.hook and not self.plugin:
            raise ValueError("Add the `plugin` that has this hook")
        return self


class Rules(Table):
    """What one `policy.toml` can say."""

    require_signatures: bool = False
    allowed_signers: str = "allowed_signers"
    allow_trusted_plugins: bool | None = None
    """They are unsigned and unconfined, so by default requiring signatures forbids them."""
    allowed_plugins: list[_PluginName] | None = None
    banned_plugins: list[_PluginName] = []
    allowed_phases: list[PhaseName] | None = None
    banned_phases: list[PhaseName] = []
    max_risk: Risk = "critical"
    locks: list[Lock] = []
    plugins: dict[_PluginName, dict[str, Any]] = {}
    """Settings that take the place of the user's."""


@dataclass(frozen=True)
class Policy:
    """Every file has to be satisfied, so the one beside the user's settings can only tighten."""

    files: tuple[tuple[Document, Rules], ...] = ()

    @staticmethod
    def paths(home: Home) -> tuple[Path, Path]:
        return SYSTEM_POLICY, home.config.with_name(SYSTEM_POLICY.name)

    @classmethod
    def read(cls, home: Home) -> "Policy":
        documents = [Document.read(path) for path in cls.paths(home) if path.exists()]
        return cls(tuple((each, each.parse(Rules)) for each in documents))

    @property
    def locks(self) -> tuple[Switch, ...]:
        """The first that covers a hook holds."""
        return tuple(
            Switch(Target(lock.plugin, lock.phase, lock.hook), lock.mode)
            for _, rules in self.files
            for lock in rules.locks
        )

    def signers(self, required: bool = False) -> list[Path]:
        """The `allowed_signers` files; with `required`, those that must know a plugin's signer."""
        return [
            document.path.parent / Path(os.path.expanduser(rules.allowed_signers))
            for document, rules in self.files
            if rules.require_signatures or not required
        ]

    def phase_ban(self, phase: str) -> str:
        """Why plugins that are not bundled cannot use the phase; empty if they can."""
        for document, rules in self.files:
            if phase in rules.banned_phases or _left_out(phase, rules.allowed_phases):
                return f"The policy in {document.path} bans plugins from {phase}."
        return ""

    def objections(
        self, name: str, risk: Risk, *, bundled: bool = False, trusted: bool = False
    ) -> Iterator[str]:
        """Why the plugin must not run, signatures aside."""
        for document, rules in self.files:
            policy = f"The policy in {document.path}"
            if name in rules.banned_plugins:
                yield f"{policy} bans {name}."
            if bundled:
                continue
            if _left_out(name, rules.allowed_plugins):
                yield f"{policy} does not list {name} in `allowed_plugins`."
            if SEVERITY[risk] > SEVERITY[rules.max_risk]:
                yield f"{policy} allows {rules.max_risk} risk at most, and {name} is {risk}."
            allowed = rules.allow_trusted_plugins
            if trusted and (rules.require_signatures if allowed is None else not allowed):
                yield f"{policy} forbids `trusted_plugins`. Use `leverframe plugin install`."


def _left_out(name: str, allowed: list[str] | None) -> bool:
    return allowed is not None and name not in allowed
