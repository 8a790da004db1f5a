"""`run`, `connect`, `disconnect` and `hook`."""

import os
import signal
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from leverframe.client import hook as hook_client
from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.hosts.connector import Connector, Finding
from leverframe.hosts.known import CONNECTORS
from leverframe.journal.reader import Reader
from leverframe_console.cli.kernel import missing_guards
from leverframe_console.cli.output import complain, say

FAILED_BY_A_HOOK = 3


def connect(home: Home, arguments: Namespace) -> int:
    status = report(CONNECTORS[arguments.host].connect(home))
    # Sessions that are already open take up the new hooks at once.
    launch.start(home)
    say("Open the console with `leverframe`, or prove the links with `leverframe doctor`.")
    return status


def disconnect(home: Home, arguments: Namespace) -> int:
    if not arguments.all:
        return report([CONNECTORS[arguments.host].disconnect(home)])
    return report(_disconnect(host, home) for host in CONNECTORS.values())


def run(home: Home, arguments: Namespace) -> int:
    """Exits as the agent did, unless that hides an abort or an unsatisfied gate."""
    given, run_id = arguments.arguments, os.urandom(8).hex()
    launch.start(home)
    # In CI nobody opens the console, so this is the only place to learn that a guard is missing.
    for gap in missing_guards(Control(home).call("status")):
        complain(gap)
    with tempfile.TemporaryDirectory(prefix="run-", dir=home.state) as scratch:
        argv = CONNECTORS[arguments.host].command_line(
            home, given[1:] if given[:1] == ["--"] else given, Path(scratch)
        )
        status = _wait_for(argv, {**os.environ, "LEVERFRAME_RUN": run_id})
    with Reader.opened(home) as journal:
        faults = journal.faults(run_id)
    if not faults:
        complain("No hook fired, so nothing in this run was supervised. See `leverframe doctor`.")
    for fault in filter(None, faults):
        complain(fault)
    return status or (FAILED_BY_A_HOOK if any(faults) else 0)


def hook(home: Home, arguments: Namespace) -> int:
    return hook_client.main(str(home.state), str(home.config), arguments.host, "any", "start")


def report(findings: Iterable[Finding]) -> int:
    failed = False
    for finding in findings:
        say(f"{finding.result:4}  {finding.subject:15}  {finding.text}")
        failed |= finding.result == "fail"
    return int(failed)


def _disconnect(host: Connector, home: Home) -> Finding:
    """One host's broken file must not keep the others connected."""
    try:
        return host.disconnect(home)
    except (LeverframeError, OSError) as error:
        return Finding("fail", host.title, str(error))


def _wait_for(argv: list[str], env: dict[str, str]) -> int:
    with subprocess.Popen(argv, env=env) as agent:
        # The terminal sends these to the agent as well, and it decides what they mean.
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _: agent.send_signal(received))
    return 128 - agent.returncode if agent.returncode < 0 else agent.returncode
