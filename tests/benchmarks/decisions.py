"""A pre-tool decision as installed for Claude Code, beside hol-guard's, the two called in turn.

Each is timed as Claude Code would call it: a command from spawn to exit, an HTTP hook from request
to reply on a connection that is kept alive. Default plugins and the journal are on.
"""

import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from leverframe.client import launch
from leverframe.client.home import Home
from leverframe.hosts.claude import entries
from tests.support import payloads
from tests.support.offline import raise_loopback
from tests.support.tools import pip_package

PEER = ("hol-guard", "3.57.0")
ROUNDS = {"harmless": 300, "risky": 40}
# Text to classify. Nothing here runs it.
COMMANDS = {
    "harmless": ["ls -la src{}", "git status --short -- d{}", "grep -rn TODO{} src | head -20"],
    "risky": [
        "git reset --hard HEAD~{}",
        "rm -rf ~/Documents/{}",
        "git push --force origin main{}",
    ],
}


def main():
    peer = pip_package(*PEER, dict(os.environ)) / PEER[0]
    # The process namespace ends the peer's daemon when the measuring does.
    isolated = ["unshare", "-npf" if os.geteuid() == 0 else "-rnpf", "--mount-proc"]
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run([*isolated, sys.executable, "-m", __name__, peer], env=env, check=True)


def measure(peer):
    raise_loopback()
    (project := Path.home() / "project").mkdir()
    os.chdir(project)
    (project / "draft.py").write_text("x = 1\n")
    for argv in (["git", "init"], ["git", "add", "."], [peer, "install", "claude-code"]):
        subprocess.run(argv, check=True, capture_output=True)
    theirs = json.loads((Path.home() / ".claude/settings.json").read_text())
    theirs = theirs["hooks"]["PreToolUse"][0]["hooks"][0]
    launch.start(home := Home.find())
    callers = {
        " ".join(PEER): spawning([theirs["command"], *theirs["args"]]),
        "Leverframe, HTTP": posting(
            entries.handlers(home, entries.FAILS_CLOSED_SINCE)["PreToolUse"]
        ),
        "Leverframe, command": spawning(
            ["/bin/sh", "-c", entries.handlers(home, None)["PreToolUse"]["command"]]
        ),
        "python -I -S -c pass": spawning([sys.executable, "-I", "-S", "-c", "pass"]),
    }
    for kind, commands in COMMANDS.items():
        times = {name: [] for name in callers}
        for number in range(-10, ROUNDS[kind]):
            command = commands[number % len(commands)].format(abs(number))
            body = json.dumps(payloads.bash(command, cwd=project)).encode()
            for name, call in callers.items():
                started = time.perf_counter()
                reply = call(body)
                times[name] += [time.perf_counter() - started] if number >= 0 else []
                assert kind == "risky" or "Leverframe" not in name or reply == b"{}", reply
        report(kind, times)
    launch.stop(home)


def spawning(argv):
    return lambda body: subprocess.run(argv, input=body, capture_output=True).stdout


def posting(handler):
    url = urlsplit(handler["url"])
    connection = http.client.HTTPConnection(url.netloc)

    def call(body):
        connection.request("POST", url.path, body, handler["headers"])
        return connection.getresponse().read()

    return call


def report(kind, times):
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    peer = next(iter(medians.values()))
    for name, median in medians.items():
        print(f"  {kind:9} {name:22} {median * 1000:7.2f} ms  {median / peer:5.3f} of the peer's")


if __name__ == "__main__":
    measure(sys.argv[1])
