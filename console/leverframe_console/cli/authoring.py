"""`plugin new`, `test` and `sign`."""

import os.path
import shlex
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from leverframe.client.home import Home
from leverframe.plugins import signature, source
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.files import SIGNATURE
from leverframe.plugins.scaffold import scaffold
from leverframe_console.cli.output import say, say_json, say_table


def new(_: Home, arguments: Namespace) -> None:
    made = scaffold(Path(arguments.folder).absolute())
    folder = shlex.quote(arguments.folder)
    say(f"Made {', '.join(path.name for path in made)} in {arguments.folder}. Next:")
    # After pipx, the `python` on the PATH cannot import Leverframe.
    say(f"  {shlex.quote(sys.executable)} -m unittest discover {folder}")
    say(f"  leverframe plugin test {folder}\n  leverframe plugin install --dev {folder}")


def test(home: Home, arguments: Namespace) -> int:
    from leverframe import conformance
    from leverframe.analysis.cases import read_cases

    cases = read_cases(Path(arguments.cases)) if arguments.cases else []
    # Only a local folder: this runs code that no review has been shown for.
    with Candidate(source.parse(arguments.folder), linked=True) as candidate:
        checks = conformance.check(home, candidate, cases)
    if arguments.json:
        say_json(*map(asdict, checks))
    else:
        say_table((each.result, each.hook, each.check, each.text) for each in checks)
    return int(any(each.result == "fail" for each in checks))


def sign(_: Home, arguments: Namespace) -> None:
    # Reading it first refuses what nobody could install.
    with Candidate(source.parse(arguments.folder), linked=True) as candidate:
        folder = Path(candidate.installation.watched)
    signer = signature.sign(folder, Path(os.path.expanduser(arguments.key)))
    say(f"Wrote {folder / SIGNATURE}, signed with {signer.key}. Sign again after any change.")
