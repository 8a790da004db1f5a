"""The settings that a manifest declares, as the types that check what the user writes."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    create_model,
    model_validator,
)

from leverframe.config.document import Table, unknown

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Condition = dict[str, list[str] | bool]
"""For each key, the values that it may have, or whether it is given."""


def _compiles(pattern: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"This is not a regular expression in RE2 syntax ({cause})") from None
    return pattern


_TYPES: Mapping[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "pattern": Annotated[str, AfterValidator(_compiles)],
    "strings": Annotated[list[str], OneOrMore],
    "table": dict[str, Any],
    "tables": list[dict[str, Any]],
}


class Check(Table):
    """A table that meets `when` must also meet `then`."""

    when: Condition
    then: Condition
    problem: str

    def fails(self, table: Mapping[str, Any]) -> bool:
        return _meets(table, self.when, any) and not _meets(table, self.then, all)


class SettingEntry(Table):
    type: Literal["string", "integer", "number", "boolean", "pattern", "strings", "table", "tables"]
    default: Any = None
    choices: list[str] = []
    minimum: int | FiniteFloat | None = None
    description: str = ""
    fields: dict[str, "SettingEntry"] = {}
    """The keys of each of the `tables`."""
    required: list[str] = []
    checks: list[Check] = []

    @property
    def annotation(self) -> Any:
        if self.fields:
            table: Any = Annotated[
                model_of(self.fields, self.required), AfterValidator(self._check)
            ]
            return list[table]
        if self.choices:
            choice: Any = Literal[tuple(self.choices)]
            return Annotated[list[choice], OneOrMore] if self.type == "strings" else choice
        return Annotated[_TYPES[self.type], Field(ge=self.minimum)]

    def _check(self, model: BaseModel) -> BaseModel:
        table = model.model_dump(by_alias=True)
        if failed := next((check for check in self.checks if check.fails(table)), None):
            raise ValueError(failed.problem)
        return model

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.minimum is not None and self.type not in ("integer", "number"):
            raise ValueError("Only an integer or a number has a `minimum`")
        if self.type == "integer" and isinstance(self.minimum, float):
            raise ValueError("An integer's `minimum` is a whole number")
        if self.choices and self.type not in ("string", "strings"):
            raise ValueError("Only a string or strings have `choices`")
        if self.fields and self.type != "tables":
            raise ValueError("Only tables have `fields`")
        checked = (key for check in self.checks for key in (*check.when, *check.then))
        if strays := {*self.required, *checked} - self.fields.keys():
            raise ValueError(unknown("field", min(strays), self.fields))
        if self.type == "strings" and isinstance(self.default, str):
            raise ValueError("The default does not fit: write it as a list")
        # Building a validator is slow, and an empty list fits any type of list.
        if self.default is None or (self.default == [] and self.type in ("strings", "tables")):
            return self
        try:
            TypeAdapter(self.annotation).validate_python(self.default, strict=True)
        except ValidationError as error:
            raise ValueError(f"The default does not fit: {error.errors()[0]['msg']}") from None
        return self


def model_of(entries: Mapping[str, SettingEntry], required: Collection[str] = ()) -> type[Table]:
    # Aliases, so that a setting can have any name, even one that pydantic uses itself.
    fields: dict[str, Any] = {
        f"field_{index}": (
            entry.annotation,
            Field(alias=name) if name in required else Field(default=entry.default, alias=name),
        )
        for index, (name, entry) in enumerate(entries.items())
    }
    return create_model("PluginSettings", __base__=Table, **fields)


def _meets(
    table: Mapping[str, Any], condition: Condition, of_list: Callable[[Iterable[bool]], bool]
) -> bool:
    def holds(value: Any, wanted: list[str] | bool) -> bool:
        if isinstance(wanted, bool):
            return bool(value) == wanted
        return of_list(each in wanted for each in (value if isinstance(value, list) else [value]))

    return all(holds(table[key], wanted) for key, wanted in condition.items())
