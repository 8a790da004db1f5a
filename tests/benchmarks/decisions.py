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
ROUNDS, WARM_UP = {"harmless": 300, "risky": 40}, 10
# Text to classify. Nothing here runs it.
COMMANDS = {
    "harmless": ["ls -la src{}", "git status --short -- d{}", "grep -rn TODO{} src | head -20"],
    "risky": [
        "git reset --hard HEAD~{}",
        "rm -rf ~/Documents/{}",
        "git push --force origin main # {}",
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
    theirs = spawning([theirs["command"], *theirs["args"]])
    entry = entries.handlers(home, entries.FAILS_CLOSED_SINCE)["PreToolUse"]
    client = spawning(["/bin/sh", "-c", entries.handlers(home, None)["PreToolUse"]["command"]])
    for kind in COMMANDS:
        compare(kind, {" ".join(PEER): theirs, "HTTP": posting(entry)})
        compare(kind, {" ".join(PEER): theirs, "the command client": client})
    bare = spawning([sys.executable, "-I", "-S", "-c", "pass"])
    compare("harmless", {"python -I -S -c pass": bare, "the command client": client})
    # The floor: a request that the door turns away unread. Then ours with the caches still warm.
    compare(
        "harmless", {" ".join(PEER): theirs, "HTTP, turned away": posting(entry | {"headers": {}})}
    )
    compare(
        "harmless", {"HTTP, turned away": posting(entry | {"headers": {}}), "HTTP": posting(entry)}
    )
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


def compare(kind, callers):
    """Call the two in turn, and print their medians and the second's share of the first's."""
    times = {name: [] for name in callers}
    for number in range(-WARM_UP, ROUNDS[kind]):
        command = COMMANDS[kind][number % len(COMMANDS[kind])].format(abs(number))
        body = json.dumps(payloads.bash(command, cwd=Path.cwd())).encode()
        for name, call in callers.items():
            started = time.perf_counter()
            reply = call(body)
            times[name].append(time.perf_counter() - started)
            if name in ("HTTP", "the command client"):
                assert (reply == b"{}") == (kind == "harmless"), (command, reply)
    first, second = medians = [statistics.median(each[WARM_UP:]) for each in times.values()]
    cells = (
        f"{name:21} {median * 1000:6.2f} ms" for name, median in zip(times, medians, strict=True)
    )
    print(f"  {kind:9}", *cells, f"{second / first:6.3f}", sep="   ")


if __name__ == "__main__":
    measure(sys.argv[1])
