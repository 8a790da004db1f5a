"""Plugins that are installed, as opposed to trusted, and run in confined workers."""

import json
import os
import subprocess

import pytest

from leverframe import sandbox
from leverframe.engine.plugin_controls import PluginControls
from leverframe.plugins import source
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.installation import Choices
from leverframe.plugins.review import review
from tests.support.plugins import toml, write_plugin

needs_confinement = pytest.mark.skipif(
    bool(sandbox.why_unenforced()) and not os.getenv("CI"), reason=sandbox.why_unenforced()
)
needs_namespaces = pytest.mark.skipif(
    not (sandbox.has_stand_ins() or os.getenv("CI")), reason="this machine allows no user namespace"
)
GATE = {"name": "check", "phase": "tool.call.before", "effect": "gate", "timeout_ms": 20_000}


def gate(folder, source="check = lambda call, ctx: deny('no')", permissions=None, **declared):
    """A plugin with one gate, `check`."""
    top = {key: declared.pop(key) for key in ("version", "description") if key in declared}
    extra = f"\n[permissions]\n{toml(permissions or {})}"
    return write_plugin(folder, [GATE | declared], source, extra, **top)


def claude_plugin(folder, hooks, files=None, **about):
    """`hooks` maps each event to one handler, which may carry its group's `matcher`, or several."""
    groups = {
        event: [
            {"matcher": each.get("matcher", ""), "hooks": [{"type": "command", **each}]}
            for each in (given if isinstance(given, list) else [given])
        ]
        for event, given in hooks.items()
    }
    everything = {
        "hooks/hooks.json": json.dumps({"hooks": groups}),
        ".claude-plugin/plugin.json": json.dumps({"name": folder.name, **about}),
        **(files or {}),
    }
    for name, text in everything.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def reviewed(home, named, **choices):
    with Candidate(source.parse(str(named))) as candidate:
        candidate.choose(Choices(**choices))
        return review(home, candidate)


async def install(bench, named, mode="on", linked=False, **choices):
    with Candidate(source.parse(str(named)), linked) as candidate:
        candidate.choose(Choices(**choices))
        return await PluginControls(bench.kernel).plugin_install(**candidate.request(mode))


def run_of(bench, plugin):
    """What the plugin's first hook did in the last decision."""
    return next(run for run in bench.last["hooks"] if run["plugin"] == plugin)


def ssh_key(path):
    """Makes a key, and returns the line that allows it as a signer."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return f"{path.name}@example.com {path.with_suffix('.pub').read_text()}"
