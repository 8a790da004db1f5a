"""The grammar of `leverframe plugin`."""

import argparse

_SOURCE = "a folder, archive, git URL or Claude Code settings file; SOURCE#NAME picks from inside"
_FOLDER = "the plugin's; by default, this one"


def add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, title="commands", metavar="COMMAND")

    def command(
        name: str, handler: str, summary: str, *, lists: bool = False, changes: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        if lists:
            sub.add_argument("--json", action="store_true", help="print JSON")
        if changes:
            sub.add_argument("-y", "--yes", action="store_true", help="do not ask to confirm")
        return sub

    command("list", "kernel.plugins", "List the plugins with their risk labels", lists=True)
    sub = command(
        "review", "plugins.review", "Show what a plugin can do; none of it runs", lists=True
    )
    _source(sub)
    _choices(sub)
    sub = command("install", "plugins.install", "Review a plugin, and install it", changes=True)
    _source(sub)
    _choices(sub)
    _mode(sub)
    sub.add_argument("--dev", action="store_true", help="link the folder, and reload it on save")
    sub = command(
        "update", "plugins.update", "Review what has changed, and accept it", changes=True
    )
    sub.add_argument(
        "plugin", nargs="?", metavar="NAME", help="without one, every installed plugin"
    )
    sub.add_argument("--ref", default="", help="another git branch, tag or commit")
    sub.add_argument("--reset", action="store_true", help="drop your earlier choices")
    _choices(sub)
    _mode(sub)
    sub = command("remove", "plugins.remove", "Uninstall a plugin, with its data", changes=True)
    sub.add_argument("plugin", metavar="NAME")
    sub = command("logs", "plugins.logs", "Print what a plugin's workers printed", lists=True)
    sub.add_argument("plugin", metavar="NAME")

    sub = command("new", "authoring.new", "Start a plugin, with a test", changes=True)
    sub.add_argument("folder", metavar="NAME", help="a new folder; its name is the plugin's")
    sub = command("test", "authoring.test", "Run a plugin, confined, on sample events", lists=True)
    sub.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help=_FOLDER)
    sub.add_argument("--cases", metavar="FILE", help="also those from `leverframe marks --export`")
    sub = command("sign", "authoring.sign", "Sign a plugin with an SSH key", changes=True)
    sub.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help=_FOLDER)
    sub.add_argument(
        "--key",
        required=True,
        metavar="FILE",
        help="a private key, or a public one of your agent's",
    )


def _source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=_SOURCE)
    parser.add_argument("--ref", default="", help="a git branch, tag or commit")
    parser.add_argument("--name", default="", help="your name for a Claude Code plugin")


def _choices(parser: argparse.ArgumentParser) -> None:
    summary = "also show what it would have done to your last calls; it runs confined"
    parser.add_argument("--whatif", action="store_true", help=summary)
    group = parser.add_argument_group("changes to what it declares")
    for flag, dest, what, summary in (
        ("--without", "without", "PHASE", "leave out its hooks in this phase"),
        ("--read", "read", "PATH", "let it read this too"),
        ("--write", "write", "PATH", "let it read and write this too"),
        ("--env", "env", "NAME", "let it read this variable too"),
        ("--grant", "grants", "GRANT", "give it a high-risk grant, such as approve"),
    ):
        group.add_argument(flag, dest=dest, action="append", default=[], metavar=what, help=summary)
    group.add_argument("--network", action="store_true", help="let it use the network")
    group.add_argument("--mandatory", action="store_true", help="refuse what its gates fail on")


def _mode(parser: argparse.ArgumentParser) -> None:
    modes = parser.add_mutually_exclusive_group()
    for mode, summary in (
        ("shadow", "decide and record, but apply nothing"),
        ("off", "do not run"),
    ):
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=summary)
    parser.add_argument(
        "--digest", default="", metavar="SHA", help="go ahead only if the files have this digest"
    )
