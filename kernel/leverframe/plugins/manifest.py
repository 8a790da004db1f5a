"""`plugin.toml`: reading it, checking it against the phase table, and the hooks it declares."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import (
    AfterValidator,
    Field,
    field_validator,
    model_validator,
)

from leverframe.config.document import Document, Table
from leverframe.config.policy import NAME_PATTERN, PhaseName
from leverframe.config.settings import DEFAULT_FORCED_TURNS
from leverframe.core.events import ToolKind
from leverframe.core.hooks import Effect, Hook, Tier
from leverframe.core.outcome import KERNEL, OPERATOR
from leverframe.core.phases import PHASES, HighRiskGrant
from leverframe.core.values import freeze
from leverframe.core.verdicts import Act
from leverframe.plugins.settings import OneOrMore, SettingEntry, model_of

API_VERSION = "1.0"
FILE_NAME = "plugin.toml"
# A phase that accepts none of these has no use for the effect.
_PURPOSE: Mapping[Effect, set[Act]] = {
    "observe": {"annotate"},
    "contribute": {"contribute", "inject"},
    "transform": {"modify"},
    "gate": {"abort"},
}


def _permitted_path(path: str) -> str:
    root, *rest = path.split("/")
    if root not in ("", "~", "$PROJECT", "$TRANSCRIPT") or not path or ".." in rest:
        raise ValueError("Start it with /, ~ or $PROJECT, and leave out `..`")
    if "*" in path or not path.isprintable():
        raise ValueError("Name a file or a folder, without wildcards or hidden characters")
    return path


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("Name one variable, such as GITHUB_TOKEN")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]
PermittedPath = Annotated[str, AfterValidator(_permitted_path)]


class HookEntry(Table):
    name: str = Field(pattern=r"^[A-Za-z_]\w*$")
    phase: Annotated[list[PhaseName], OneOrMore] = Field(min_length=1)
    effect: Effect
    tools: Annotated[list[ToolKind], OneOrMore] = []
    priority: int = 0
    timeout_ms: int | None = Field(default=None, ge=1, le=600_000)
    mandatory: bool = False
    pure: bool = False
    sample: float = Field(default=1, gt=0, le=1)

    @property
    def refuses(self) -> bool:
        return self.effect == "gate"

    @model_validator(mode="after")
    def _fits_its_phases(self) -> Self:
        if self.mandatory and self.effect not in ("gate", "transform"):
            raise ValueError("Only a gate or a transform can be mandatory")
        if self.sample < 1 and self.effect != "observe":
            raise ValueError("Only an observer can be sampled; remove `sample`")
        for name in self.phase:
            if not PHASES[name].accepts & _PURPOSE[self.effect]:
                allowed = ", ".join(sorted(PHASES[name].accepts))
                raise ValueError(
                    f"The effect `{self.effect}` does not fit {name}, where hooks may: {allowed}"
                )
        return self


class Permissions(Table):
    network: bool = False
    read: list[PermittedPath] = []
    write: list[PermittedPath] = []
    env: list[VariableName] = []
    subprocess: bool = False
    reasons: dict[
        Literal["network", "read", "write", "env", "subprocess"] | HighRiskGrant, str
    ] = {}


class Manifest(Table):
    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field(min_length=1, max_length=64)
    description: str = Field(default="", max_length=1000)
    api: str
    module: str = "hooks.py"
    on_by_default: bool = True
    grants: list[HighRiskGrant] = []
    phase_versions: dict[PhaseName, int] = {}
    hooks: Sequence[HookEntry] = Field(min_length=1)
    permissions: Permissions = Permissions()
    settings: dict[str, SettingEntry] = {}

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name in (KERNEL, OPERATOR):
            raise ValueError("That name is reserved; choose another")
        return name

    @field_validator("api")
    @classmethod
    def _api_matches(cls, wanted: str) -> str:
        try:
            if API_VERSION in SpecifierSet(wanted):
                return wanted
        except InvalidSpecifier:
            raise ValueError('Write a version range, such as ">=1,<2"') from None
        raise ValueError(f"This Leverframe has plugin API {API_VERSION}; update one or the other")

    @field_validator("module")
    @classmethod
    def _stays_inside(cls, module: str) -> str:
        path = PurePath(module)
        if path.is_absolute() or ".." in path.parts or path.suffix != ".py":
            raise ValueError("Name a .py file inside the plugin's folder")
        return module

    @field_validator("phase_versions")
    @classmethod
    def _phases_match(cls, versions: dict[str, int]) -> dict[str, int]:
        """A phase's previous version is deprecated, and still served."""
        for name, version in versions.items():
            current = PHASES[name].version
            if not max(1, current - 1) <= version <= current:
                behind = "Leverframe" if version > current else "the plugin"
                raise ValueError(f"{name} is at version {current}, not {version}; update {behind}")
        return versions

    @field_validator("hooks")
    @classmethod
    def _declared_once(cls, hooks: Sequence[HookEntry]) -> Sequence[HookEntry]:
        places = [f"`{hook.name}` in {phase}" for hook in hooks for phase in hook.phase]
        if repeated := next((place for place in places if places.count(place) > 1), None):
            raise ValueError(f"{repeated} is declared twice; remove one")
        return hooks

    def warnings(self) -> Iterator[str]:
        """What works today and is going to stop working."""
        for name, version in self.phase_versions.items():
            if version < PHASES[name].version:
                yield (
                    f"Version {version} of {name} is deprecated. Its author should move "
                    f"{self.name} to version {PHASES[name].version}."
                )

    def without(self, phases: Collection[str]) -> Self:
        hooks = [
            hook.model_copy(update={"phase": kept})
            for hook in self.hooks
            if (kept := [phase for phase in hook.phase if phase not in phases])
        ]
        return self.model_copy(update={"hooks": hooks})

    def declared_hooks(self, tier: Tier = "user", load_order: int = 0) -> Iterator[Hook]:
        for index, entry in enumerate(self.hooks):
            for phase in map(PHASES.__getitem__, entry.phase):
                yield Hook(
                    plugin=self.name,
                    name=entry.name,
                    version=self.version,
                    phase=phase,
                    effect=entry.effect,
                    timeout_ms=entry.timeout_ms or phase.timeout_ms,
                    tools=frozenset(entry.tools),
                    priority=entry.priority,
                    mandatory=entry.mandatory,
                    pure=entry.pure,
                    sample=entry.sample,
                    grants=frozenset(self.grants),
                    tier=tier,
                    load_order=load_order,
                    declared_order=index,
                )

    def settings_from(self, config: Document, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The user's `[plugins.NAME]` table, validated and with defaults filled in."""
        cap = SettingEntry(type="integer", default=DEFAULT_FORCED_TURNS, minimum=0)
        entries = {"max_forced_turns": cap} | self.settings
        if not given:
            defaults: Mapping[str, Any] = freeze(
                {key: each.default for key, each in entries.items()}
            )
            return defaults
        settings = config.validate(model_of(entries), given, ("plugins", self.name))
        values: Mapping[str, Any] = freeze(settings.model_dump(mode="json", by_alias=True))
        return values
