import re
from pathlib import Path

import pytest

from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.plugins.manifest import Manifest
from leverframe.plugins.risk import assess
from tests.support.plugins import toml

VALID = """\
name = "friday"
version = "1.0.0"
api = ">=1,<2"

[[hooks]]
name = "first"
phase = "tool.call.before"
effect = "gate"

[[hooks]]
name = "second"
phase = ["session.start"]
effect = "contribute"
"""


def parse(text):
    return Document(Path("plugin.toml"), text).parse(Manifest)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('">=1,<2"', '">=2"', ":3: api: This Leverframe has plugin API 1.0"),
        ('">=1,<2"', '"one"', ":3: api: Write a version range"),
        ('version = "1.0.0"\n', "", "version: This key is required"),
        ('"friday"', '"operator"', ":1: name: That name is reserved"),
        (
            "version =",
            "verison =",
            ":2: verison: There is no key `verison`. Did you mean `version`?",
        ),
        (
            'effect = "contribute"',
            'efect = "contribute"',
            ":13: hooks[1].efect: There is no key `efect`. Did you mean `effect`?",
        ),
        (
            "session.start",
            "sesion.start",
            ":12: hooks[1].phase[0]: There is no phase `sesion.start`. Did you mean",
        ),
        (
            '"contribute"',
            '"transform"',
            ":10: hooks[1]: The effect `transform` does not fit session.start",
        ),
        (
            '"contribute"',
            '"contribute"\nmandatory = true',
            "Only a gate or a transform can be mandatory",
        ),
        ('"gate"', '"gate"\nsample = 0.5', "Only an observer can be sampled"),
        ('["session.start"]', '["session.start", "session.start"]', "declared twice"),
        ("api =", 'module = "../x.py"\napi =', ":3: module: Name a .py file inside"),
        ("api =", 'risk = "low"\napi =', "There is no key `risk`"),
        ("api =", 'phase_versions = {"setup" = 7}\napi =', "setup is at version 1, not 7"),
        ("api =", 'permissions.read = ["src"]\napi =', "Start it with /, ~ or $PROJECT"),
        (
            "api =",
            'settings.n = {type = "integer", default = "1"}\napi =',
            "The default does not fit",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line_field_and_fix(old, new, message):
    with pytest.raises(LeverframeError, match=re.escape(message)):
        parse(VALID.replace(old, new, 1))


@pytest.mark.parametrize(
    ("phase", "effect", "more", "risk"),
    [
        ("tool.call.before", "observe", "", "low"),
        ("tool.call.before", "gate", "", "medium"),
        ("tool.call.before", "transform", "", "high"),
        ("tool.execute.after", "observe", "", "medium"),
        ("session.end", "observe", "permissions.network = true", "medium"),
        ("tool.call.before", "observe", "permissions.network = true", "high"),
        ("tool.execute.after", "observe", "permissions.network = true", "critical"),
        ("session.end", "observe", 'permissions = {network = true, read = ["~"]}', "critical"),
        ("session.end", "observe", "permissions.subprocess = true", "high"),
        ("permission.request", "gate", 'grants = ["approve"]', "critical"),
    ],
)
def test_the_risk_label_follows_from_what_is_allowed_and_combinations_count(
    phase, effect, more, risk
):
    hook = toml({"name": "h", "phase": phase, "effect": effect})
    label, reasons = assess(
        parse(f'name = "p"\nversion = "1"\napi = ">=1"\n{more}\n[[hooks]]\n{hook}')
    )

    assert label == risk == reasons[0][0]
