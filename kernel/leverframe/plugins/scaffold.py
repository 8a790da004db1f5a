"""`plugin new`: a working plugin to start from."""

import re
from pathlib import Path

from leverframe.config.policy import NAME_PATTERN
from leverframe.core.errors import LeverframeError
from leverframe.core.outcome import KERNEL, OPERATOR
from leverframe.plugins.manifest import FILE_NAME

_FILES = {
    FILE_NAME: """\
name = "{name}"
version = "0.1.0"
description = "Holds deploys on Fridays."
api = ">=1,<2"

[[hooks]]
name = "hold_deploy"
phase = "tool.call.before"
effect = "gate"
tools = ["shell"]
pure = true
""",
    "hooks.py": """\
from leverframe import Context, ToolCall, Verdict, ask

FRIDAY = 4


def hold_deploy(call: ToolCall, ctx: Context) -> Verdict | None:
    if ctx.now.weekday() == FRIDAY and "deploy" in call.command:
        return ask("Deploys wait until Monday.", rule="friday")
    return None
""",
    "test_hooks.py": """\
import unittest
from datetime import datetime
from pathlib import Path

from leverframe.testing import Harness, shell

FRIDAY, MONDAY = datetime(2027, 1, 8), datetime(2027, 1, 11)


class HoldDeploy(unittest.TestCase):
    def verdict(self, command, now):
        with Harness(Path(__file__).parent) as plugin:
            return plugin.call("hold_deploy", shell(command), now=now).kind

    def test_a_deploy_waits_on_friday(self):
        assert self.verdict("make deploy", FRIDAY) == "ask"

    def test_everything_else_goes_ahead(self):
        assert self.verdict("make deploy", MONDAY) == "continue"
        assert self.verdict("make test", FRIDAY) == "continue"
""",
}


def scaffold(folder: Path) -> list[Path]:
    """The folder's name becomes the plugin's."""
    if not re.fullmatch(NAME_PATTERN, folder.name) or folder.name in (KERNEL, OPERATOR):
        raise LeverframeError(
            f"`{folder.name}` cannot name a plugin. Use lower-case letters, digits, - and _."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LeverframeError(f"{folder} is in use. Name a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text.format(name=folder.name), encoding="utf-8")
    return [folder / name for name in _FILES]
