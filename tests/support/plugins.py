"""Writing plugin folders, and naming them in the settings."""

import json
import textwrap


def toml(values):
    """Flat keys only. TOML and JSON spell strings, numbers, booleans and lists alike."""
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


def write_plugin(folder, hooks, source, extra="", **top):
    """`hooks` are the manifest's `[[hooks]]` tables, and `extra` is any further TOML."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = toml({"name": folder.name, "version": "1.0.0", "api": ">=1,<2", **top})
    manifest += "".join(f"\n[[hooks]]\n{toml(hook)}" for hook in hooks)
    (folder / "plugin.toml").write_text(manifest + textwrap.dedent(extra))
    (folder / "hooks.py").write_text("from leverframe import *\n" + textwrap.dedent(source))
    return folder


def trust(home, *folders, extra=""):
    home.prepare()
    listed = toml({"trusted_plugins": [str(folder) for folder in folders]})
    home.config.write_text(listed + textwrap.dedent(extra))


def on(word, verdict):
    return f"return {verdict} if {word!r} in event.subject else None"
