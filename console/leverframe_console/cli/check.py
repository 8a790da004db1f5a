"""`check`: what the hooks would decide. The call is not run, and nothing is recorded."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from leverframe.client.control import Control, UnreachableError
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.core.verdicts import STOPS
from leverframe_console import wording
from leverframe_console.cli.output import complain, say, say_json, say_table


def check(home: Home, arguments: Namespace) -> int | None:
    if arguments.cases is not None:
        return _check_cases(home, Path(arguments.cases), arguments.json)
    _check_event(home, arguments)
    return None


def _check_event(home: Home, arguments: Namespace) -> None:
    given = {} if arguments.event is None else _read_event(arguments.event)
    decision = _decide(home, arguments.host, arguments.shell, given)
    for problem in decision["problems"]:
        complain(problem)
    if arguments.json:
        say_json(decision)
        return
    source = ", rule ".join(filter(None, (decision["by"], decision["rule"])))
    risk = f", {decision['risk']} risk" if decision["verdict"] in STOPS else ""
    say(f"{decision['verdict']}" + (f" ({source}{risk})" if source else ""))
    if decision["reason"]:
        say(decision["reason"])
    if patched := decision["detail"].get("patched"):
        before = decision["detail"].get("event", {})
        say("\nIt would become:")
        _say_fields({name: value for name, value in patched.items() if value != before.get(name)})
    say("")
    for run in decision["hooks"]:
        result = run["verdict"] if run["status"] == "ok" else run["status"]
        shadow = " (in shadow)" if run.get("shadow") else ""
        time = wording.latency(run["duration_ms"])
        say(f"{run['plugin']}/{run['hook']} at {run['phase']}: {result}{shadow}, {time}")
        _say_fields(run.get("notes", {}))


def _say_fields(fields: Mapping[str, Any]) -> None:
    say_table(
        (
            (name, item if isinstance(item, str) else json.dumps(item, ensure_ascii=False))
            for name, value in fields.items()
            for item in (value if isinstance(value, list) else [value])
        ),
        indent="  ",
    )


def _check_cases(home: Home, path: Path, as_json: bool) -> int:
    import asyncio

    from leverframe.analysis.cases import read_cases, run_on_set_up

    results = asyncio.run(run_on_set_up(home, read_cases(path)))
    if as_json:
        say_json(*map(asdict, results))
    else:
        say_table(
            (each.result, each.decision, each.mark, wording.opening(each.subject), each.text)
            for each in results
        )
    return int(any(each.result == "fail" for each in results))


def _read_event(name: str) -> dict[str, Any]:
    data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    try:
        event = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise LeverframeError(f"{name} is not one JSON value: {error}.") from None
    if not isinstance(event, dict):
        raise LeverframeError(f"{name} should hold one JSON object: a hook's payload.")
    return event


def _decide(home: Home, host: str, command: str | None, given: dict[str, Any]) -> Any:
    """The kernel builds the payload, because importing the hosts would double this one's time."""
    question: Any = {"host": host, "cwd": os.getcwd(), "command": command, "given": given}
    try:
        return Control(home, timeout_s=900).call("check", **question)
    except UnreachableError:
        import asyncio

        from leverframe.engine.rehearsal import payload_for, rehearse_alone

        return asyncio.run(rehearse_alone(home, host, payload_for(**question)))
