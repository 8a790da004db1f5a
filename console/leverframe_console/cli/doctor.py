"""`doctor`: is the guard live? A dead hook looks exactly like approval."""

import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.status import Status
from leverframe.hosts.connector import Finding, connection
from leverframe.hosts.known import CONNECTORS
from leverframe_console.cli.hosts import report
from leverframe_console.cli.output import say_json


def doctor(home: Home, arguments: Namespace) -> int:
    findings = _examine(home, arguments.host)
    if not arguments.json:
        return report(findings)
    found = list(findings)
    say_json(*map(asdict, found))
    return int(any(finding.result == "fail" for finding in found))


def _examine(home: Home, named: str | None) -> Iterator[Finding]:
    try:
        yield Finding("ok", "Kernel", f"process {launch.start(home)} answers")
        Control(home).call("reload")
        state: Status = Control(home).call("status")
    except LeverframeError as error:
        yield Finding("fail", "Kernel", str(error))
        return
    yield from _set_up(state)
    installed = [name for name, host in CONNECTORS.items() if host.is_installed()]
    # A file that cannot be read may hold hooks, so its host is examined too.
    in_use = [name for name, host in CONNECTORS.items() if connection(host) is not False]
    hosts = [named] if named else in_use or installed
    if not hosts:
        yield Finding("warn", "Hosts", f"None of {', '.join(CONNECTORS)} is on the PATH.")
    for name in () if named else (name for name in installed if name not in hosts):
        advice = f"Installed, but not connected. Run `leverframe connect {name}`."
        yield Finding("warn", CONNECTORS[name].title, advice)
    for host in hosts:
        yield from CONNECTORS[host].check_links(home)
        if heard := [session["seen"] for session in state["sessions"] if session["host"] == host]:
            moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(max(heard)))
            yield Finding("ok", "Last heard", f"{CONNECTORS[host].title}, {moment}")


def _set_up(state: Status) -> Iterator[Finding]:
    alerts = {alert["key"]: alert["text"].partition("\n")[0] for alert in state["alerts"]}
    broken = [text for key, text in alerts.items() if key.startswith("settings")]
    yield from (Finding("fail", "Settings", text) for text in broken)
    if not broken:
        yield Finding("ok", "Settings", "valid")
    unloaded = {f"load:{plugin['name']}" for plugin in state["plugins"] if plugin["problem"]}
    for key, text in alerts.items():
        if key.startswith("load:"):
            yield Finding("fail" if key in unloaded else "warn", "Plugins", text)
    running = [
        each["name"] for each in state["plugins"] if each["mode"] == "on" and not each["problem"]
    ]
    yield Finding("ok" if running else "warn", "Plugins", ", ".join(running) or "None is on.")
    for line in state["unprotected"]:
        yield Finding("warn", "Switches", f"{line}. See `leverframe enable --help`.")
    for breaker in state["breakers"]:
        if breaker["state"] != "closed":
            name = f"{breaker['plugin']}/{breaker['hook']}"
            yield Finding(
                "warn", "Breakers", f"{name} is {breaker['state']}: {breaker['last_error']}"
            )
