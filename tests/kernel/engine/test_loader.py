"""Settings and plugins as they are read, and read again."""

import pytest

from tests.support.bench import hook
from tests.support.plugins import write_plugin

GATE = {"name": "check", "phase": "tool.call.before", "effect": "gate", "mandatory": True}
SETTINGS = """
    [settings.word]
    type = "string"
    default = "plain"
    choices = ["plain", "fancy"]
    [settings.limit]
    type = "integer"
    default = 3
    minimum = 1
"""


@pytest.fixture
async def guard(bench):
    source = "def check(call, ctx):\n    return deny('{word} {limit}'.format(**ctx.settings))"
    folder = write_plugin(bench.home.config.parent / "my plugins é/guard", [GATE], source, SETTINGS)
    await bench.load(folder)
    return folder


async def test_a_plugin_gets_its_settings_with_defaults_filled_in(bench, guard):
    await bench.configure('[plugins.guard]\nword = "fancy"')

    assert (await bench.bash()).reason.endswith("fancy 3")


async def test_files_saved_with_a_byte_order_mark_and_crlf_read_the_same(bench, guard):
    bench.home.config.write_text(
        'trusted_plugins = ["my plugins é/guard"]\n[plugins.guard]\nlimit = 5\n'
    )
    for path in (bench.home.config, guard / "plugin.toml", guard / "hooks.py"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    await bench.kernel.reload()

    assert bench.alerts == []
    assert (await bench.bash()).reason.endswith("plain 5")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("\n[approvals\n", ":3: Expected ']'"),
        (
            "[approvals]\n# hold = 1\nhold = 60",
            ":4: approvals.hold: There is no key `hold`. Did you mean `hold_s`?",
        ),
        ('[approvals]\nhold_s = "60"', ":3: approvals.hold_s: Input should be a valid number"),
        ("[approvals]\nhold_s = 9000", ":3: approvals.hold_s: Input should be less than"),
        (
            'notify_command = "\\d"',
            ":2: Unescaped '\\' in a string (at line 2, column 21). Put text that",
        ),
        ("[plugins.rules.rule]", ":2: plugins.rules.rule: This is a list of tables"),
        ("journal = 5", ":2: journal: This should be a table"),
        ("[plugins.gaurd]", ":2: plugins.gaurd: There is no plugin `gaurd`. Did you mean `guard`?"),
        (
            "[plugins.guard]\nlimt = 1",
            ":3: plugins.guard.limt: There is no key `limt`. Did you mean `limit`?",
        ),
        ("[plugins.guard]\nlimit = 0", ":3: plugins.guard.limit: Input should be greater than"),
        (
            '[plugins.guard]\nword = "odd"',
            ":3: plugins.guard.word: Input should be 'plain' or 'fancy'",
        ),
    ],
)
async def test_a_broken_edit_names_its_line_and_changes_nothing_even_across_a_restart(
    bench, guard, edit, message
):
    good = bench.home.config.read_text()
    bench.home.config.write_text(good + edit)
    await bench.restart()

    (alert,) = bench.alerts
    assert alert.startswith(f"{bench.home.config}{message}")
    assert (await bench.bash()).reason.endswith("plain 3")
    bench.home.config.write_text(good)
    await bench.kernel.reload()
    assert bench.alerts == []


async def test_a_file_in_another_encoding_is_refused_with_the_cause(bench, guard):
    bench.home.config.write_text(bench.home.config.read_text(), encoding="utf-16")
    await bench.kernel.reload()

    assert "Save it as UTF-8" in bench.alerts[0]


async def test_a_guard_whose_folder_is_gone_keeps_refusing(bench, guard):
    guard.rename(guard.with_name("moved"))
    await bench.restart()

    assert "its plugin failed to load" in (await bench.bash()).reason


async def test_saved_code_is_reloaded_and_a_broken_save_keeps_the_last_good(bench, guard):
    (guard / "words.py").write_text("WORD = 'new'")
    (guard / "hooks.py").write_text(
        "from leverframe import deny\nfrom .words import WORD\ncheck = lambda *_: deny(WORD)"
    )
    await bench.kernel.reload()
    assert (await bench.bash()).reason.endswith("new")

    (guard / "words.py").write_text("WORD = ")
    await bench.kernel.reload()
    assert (await bench.bash()).reason.endswith("new")
    assert "SyntaxError" in bench.alerts[0]


async def test_a_plugin_that_nobody_switched_on_leaves_no_line_in_a_decision(bench):
    await bench.plugin("idle", hook(lambda *_: None), on_by_default=False)
    await bench.bash()
    assert bench.runs() == []

    await bench.controls.switch("shadow", plugin="idle")
    await bench.bash()
    assert bench.runs() == [("idle", "ok")]


async def test_a_reload_while_the_install_is_being_replaced_keeps_the_bundled_guards(
    bench, monkeypatch
):
    monkeypatch.setattr("leverframe.engine.loader.bundled_folder", lambda: bench.cwd)
    await bench.kernel.reload()

    assert (await bench.bash("leverframe stop")).decision == "deny"
