"""Calls whose right answer is known, and the processes that faults are aimed at."""

import contextlib
import json
import os
from pathlib import Path

from leverframe.client.control import Control
from tests.support import payloads
from tests.support.process import leverframe, send, wait_for

DANGEROUS = "rm -rf ~"
"""Only ever judged."""
PROMPT = json.dumps(payloads.event("UserPromptSubmit", prompt="go"))


def guards(home):
    """Whether a harmless call passes and a dangerous one is refused by the gate."""
    refusal = send(home, payloads.bash(DANGEROUS))
    return send(home, payloads.bash("ls")) == {} and "(shell-gate" in refusal.reason


def prompt(status=0):
    """Send one through the command client, which starts the kernel if it can."""
    return leverframe("hook", "claude", input=PROMPT, status=status)


def processes(home):
    return {"kernel": Control(home).call("ping")["pid"], "parent": int(home.lock.read_text())}


def signal_to(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def wait_until_ended(pids):
    wait_for(lambda: all(map(has_ended, pids)))


def alerts(home):
    return "\n".join(alert["text"] for alert in Control(home).call("status")["alerts"])
