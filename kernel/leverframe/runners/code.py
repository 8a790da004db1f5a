"""Importing a plugin's code, and reporting what it raises. Workers use this too, so it is light."""

import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leverframe.core.errors import LeverframeError

_KERNEL_FOLDER = str(Path(__file__).parents[1]) + "/"


@dataclass(frozen=True, slots=True)
class Raised:
    """An exception from plugin code."""

    cause: str
    traceback: str = ""


def import_hooks(
    package: str, folder: Path, module: str, names: Iterable[str]
) -> dict[str, Callable[..., Any]]:
    """Import the folder as `package`, and find the named functions in one of its modules."""
    if not (folder / module).is_file():
        raise LeverframeError(f"{folder / module} does not exist")
    spec = importlib.machinery.ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[package] = importlib.util.module_from_spec(spec)
    importlib.invalidate_caches()
    code = importlib.import_module(".".join((package, *Path(module).with_suffix("").parts)))
    functions = {}
    for name in names:
        if not callable(function := getattr(code, name, None)):
            raise LeverframeError(f"{module} has no function `{name}`")
        functions[name] = function
    return functions


def raised(error: BaseException) -> Raised:
    """The traceback shows the plugin's frames, not the kernel's."""
    report = traceback.TracebackException.from_exception(error, limit=-20)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith((_KERNEL_FOLDER, "<frozen"))
    ]
    if isinstance(error, LeverframeError):
        return Raised(str(error), "".join(report.format()))
    return Raised(f"{type(error).__name__}: {report}".removesuffix(": "), "".join(report.format()))
