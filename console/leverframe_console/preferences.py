"""The `[console]` table of the settings. The kernel checks it, and reports its mistakes."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Preferences:
    theme: str = "dark"
    keys: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Preferences | None":
        """`None` if the file is broken. Pydantic is left out of this, to paint sooner."""
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("console", {})
            found = cls(**table)
            valid = all(isinstance(value, str) for value in (found.theme, *found.keys.values()))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError, AttributeError, RecursionError):
            return None
        return found if valid else None
