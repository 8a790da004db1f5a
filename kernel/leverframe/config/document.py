"""A TOML file whose mistakes are reported with the file, the line, the field and the fix."""

import difflib
import re
import tomllib
import typing
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from leverframe.core.errors import LeverframeError

Location = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)
# A key begins its line or follows other keys, or else is in an inline table.
_BEFORE_KEY = r"""^[ \t\[]*(?:["']?[\w-]+["']? *\. *)*|^[^#\n]*?[{,] *"""


class Table(BaseModel):
    """A TOML table: unknown keys are mistakes, and `"5"` is not a number."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Document:
    path: Path
    text: str

    @classmethod
    def read(cls, file: Path, shown: Path | None = None) -> "Document":
        """`shown` is the path that messages name, where the file is a copy."""
        path = shown or file
        try:
            return cls(path, file.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise LeverframeError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
        except ValueError:
            raise LeverframeError(f"{str(path)!a}: no file can have this name.") from None
        except OSError as error:
            raise LeverframeError(f"{path}: {error.strerror}.") from None

    def parse(self, model: type[M]) -> M:
        try:
            data = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise self._not_toml(str(error)) from None
        except RecursionError:
            raise LeverframeError(f"{self.path}: it is nested too deeply.") from None
        except ValueError:
            raise LeverframeError(f"{self.path}: a number in it is too long.") from None
        return self.validate(model, data)

    def _not_toml(self, error: str) -> LeverframeError:
        line, found = len(self.text.splitlines()), ""
        if place := re.search(r"at line (\d+), column (\d+)", error):
            line = int(place[1])
            found = self.text.split("\n")[line - 1][int(place[2]) - 1 :][:1]
        fix = "Write it as TOML: [table] or key = value, with text in straight quotes"
        if "Unescaped '\\'" in error or "Invalid hex value" in error:
            fix = "Put text that holds a backslash in 'single quotes'"
        elif not (found.isascii() or found.isprintable()):
            fix = f"Retype the invisible {unicodedata.name(found, 'character').lower()} there"
        return LeverframeError(f"{self.path}:{line}: {error}. {fix}.")

    def validate(self, model: type[M], data: object, at: Location = ()) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A misspelt key is also a missing one; the misspelling is the useful half.
            error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
            problem = error["msg"].removeprefix("Value error, ")
            if error["type"] == "extra_forbidden":
                problem = unknown("key", str(error["loc"][-1]), _keys(model, error["loc"][:-1]))
            elif error["type"] == "missing":
                problem = "This key is required; add it"
            elif error["type"] in ("model_type", "dict_type"):
                problem = "This should be a table"
            elif error["type"] == "list_type" and isinstance(error["input"], dict):
                problem = "This is a list of tables; write its name in [[double brackets]]"
            raise self.error((*at, *error["loc"]), problem) from None

    def error(self, at: Location, problem: str) -> LeverframeError:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in at)
        line = f":{self._line(at)}" if self.text else ""
        where = f"{self.path}{line}: {field[1:]}" if at else str(self.path)
        return LeverframeError(f"{where}: {problem}{'' if problem.endswith('?') else '.'}")

    def _line(self, at: Location) -> int:
        """Follow the keys down the text. An index skips that many `[[tables]]` of its name."""
        position, end = 0, len(self.text)
        for part, after in zip(at, [*at[1:], None], strict=True):
            if isinstance(part, int):
                continue
            key = rf"""(?m)(?:{_BEFORE_KEY})["']?({re.escape(part)})["']?\s*[=.\]]"""
            starts = [found.start(1) for found in re.finditer(key, self.text)]
            starts = [start for start in starts if position <= start < end]
            if starts:
                index = after if isinstance(after, int) and after < len(starts) else None
                position = starts[index or 0]
                if index is not None:
                    end = [*starts, end][index + 1]
        return self.text.count("\n", 0, position) + 1


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such thing, and what was probably meant."""
    names = list(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"There is no {what} `{name}`. Did you mean `{close[0]}`?"
    return f"There is no {what} `{name}`" + (f". Choose from: {', '.join(names)}" if names else "")


def _keys(model: Any, at: Location) -> list[str]:
    for part in at:
        fields = _fields(model)
        model = fields[part].annotation if part in fields else (None, *typing.get_args(model))[-1]
        if typing.get_origin(model) is typing.Annotated:
            model = typing.get_args(model)[0]
    return list(_fields(model))


def _fields(model: Any) -> dict[Any, Any]:
    return {
        field.alias or name: field for name, field in getattr(model, "model_fields", {}).items()
    }
