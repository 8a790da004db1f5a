"""Settings as people save them. Those that were never readable may hold gates of their own."""

import re

import pytest

from leverframe.client import launch
from leverframe.config.policy import Policy
from tests.console.rig import console
from tests.faults.rig import guards, prompt
from tests.support import payloads
from tests.support.process import leverframe, send, wait_for

BROKEN = 'notify_command = ""\ntrusted_plugins = ["guard'


@pytest.mark.parametrize("name", ["config.toml", "policy.toml"])
@pytest.mark.parametrize("has_run", [False, True])
def test_a_kernel_that_starts_on_them_refuses_until_they_are_fixed(home, name, has_run):
    if has_run:
        launch.start(home)
        launch.stop(home)
    home.prepare()
    (file := home.config.with_name(name)).write_text(BROKEN)

    assert f"{file}:2:" in prompt().stdout
    reply = send(home, payloads.bash("ls"))
    assert (reply.decision, f"{file}:2:" in reply.reason) == ("deny", True)
    assert send(home, payloads.event("ConfigChange")) == {}

    file.write_text("")
    wait_for(lambda: guards(home))


def test_check_says_what_such_a_kernel_would(home):
    home.prepare()
    home.config.write_text(BROKEN)

    assert "Calls are refused until" in leverframe("check", "ls", status=None).stdout


async def test_the_console_says_so_for_as_long_as_it_lasts(home):
    home.prepare()
    home.config.write_text(BROKEN)
    launch.start(home)
    leverframe("acknowledge", "settings")
    async with console(home, size=(200, 36)) as operator:
        await operator.sees("config.toml:2:")


async def test_a_first_save_that_is_broken_stops_no_running_agent(bench):
    bench.home.config.write_text(BROKEN)
    await bench.kernel.reload()

    assert await bench.bash() == {}
    assert "config.toml:2:" in bench.alerts[0]


async def test_the_last_good_settings_are_not_assumed_once_the_journal_is_gone(bench):
    await bench.configure("")
    bench.home.config.write_text(BROKEN)
    await bench.__aexit__()
    bench.home.journal.unlink()
    await bench.__aenter__()

    assert "is fixed or removed" in (await bench.bash()).reason


RULE = """[[plugins.rules.rule]]
name = "no-push"
command = "git\u00a0push"
verdict = "deny"
message = '''Grüße,
not from here.'''"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_they_hold_as_editors_save_them(bench, encoding, newline):
    policy = '[[locks]]\nplugin = "rules"\n'
    bench.home.config.with_name("policy.toml").write_text(policy, encoding, newline=newline)
    bench.home.config.write_text(RULE, encoding, newline=newline)
    await bench.kernel.reload()

    assert "Grüße,\nnot from here." in (await bench.bash("git push")).reason


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("config.toml", RULE.encode("utf-16"), ": this is not UTF-8 text. Save it as UTF-8."),
        ("config.toml", RULE.encode("cp1252"), ": this is not UTF-8 text. Save it as UTF-8."),
        ("config.toml", "\nnotify_command =\u00a0''".encode(), ":2: .* invisible no-break space"),
        ("config.toml", "notify_command = “a”".encode(), ":1: .* straight quotes"),
        ("config.toml", b"[journal]\nmax_mb = " + b"9" * 5000, ": a number in it is too long"),
        ("policy.toml", b'banned_plugins = ["Memory"]', ":1: .* No plugin can be named 'Memory'"),
        ("policy.toml", b'[[locks]]\nplugin = "shell-gate "', ":2: .* named 'shell-gate '"),
    ],
    ids=["UTF-16", "Windows-1252", "no-break space", "quotes", "number", "capital", "space"],
)
async def test_or_else_the_cause_is_named(bench, name, data, cause):
    bench.home.config.with_name(name).write_bytes(data)
    await bench.kernel.reload()

    assert re.search(name + cause, *bench.alerts)


@pytest.mark.parametrize("path", ["~no-such-user/a", "a\\u0000b"])
async def test_a_path_that_leads_nowhere_is_named(bench, path):
    bench.home.config.write_text(f'trusted_plugins = ["{path}"]')
    bench.home.config.with_name("policy.toml").write_text('allowed_signers = "~no-such-user/a"')
    await bench.kernel.reload()

    assert "plugin.toml" in bench.alerts[0]
    assert [each.parent.name for each in Policy.read(bench.home).signers()] == ["~no-such-user"]
