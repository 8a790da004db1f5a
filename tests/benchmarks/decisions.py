"""A pre-tool decision as installed for Claude Code, beside the peers', called in turn.

Each is timed as Claude Code would call it: a command from spawn to exit, an HTTP hook from request
to reply on a connection that is kept alive. Default plugins and the journal are on.
"""

import http.client
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from leverframe.client import launch
from leverframe.client.home import Home
from leverframe.hosts.claude import entries
from tests.benchmarks._peers import in_turn, isolated
from tests.support import payloads
from tests.support.offline import raise_loopback
from tests.support.tools import npm_package, pip_package

PEERS = {"hol-guard": "3.57.0", "nah": "0.11.0", "cc-safety-net": "2.4.5"}
ROUNDS = 60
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
    env = dict(os.environ)
    hol_guard, nah = (pip_package(name, PEERS[name], env) / name for name in ("hol-guard", "nah"))
    safety_net = npm_package("cc-safety-net", PEERS["cc-safety-net"], env) / ".bin/cc-safety-net"
    isolated(__name__, hol_guard, nah, shutil.which("node"), safety_net)


def measure(hol_guard, nah, node, safety_net):
    raise_loopback()
    (project := Path.home() / "project").mkdir()
    os.chdir(project)
    (project / "draft.py").write_text("x = 1\n")
    for argv in (["git", "init"], ["git", "add", "."], [hol_guard, "install", "claude-code"]):
        subprocess.run(argv, check=True, capture_output=True)
    installed = json.loads((Path.home() / ".claude/settings.json").read_text())
    installed = installed["hooks"]["PreToolUse"][0]["hooks"][0]
    peers = {
        "hol-guard": spawning(installed["command"], *installed["args"]),
        "nah": spawning(nah, "_claude-hook"),
        "cc-safety-net": spawning(node, safety_net, "hook", "--coding-cli"),
    }
    launch.start(home := Home.find())
    entry = entries.handlers(home, entries.FAILS_CLOSED_SINCE)["PreToolUse"]
    client = spawning("/bin/sh", "-c", entries.handlers(home, None)["PreToolUse"]["command"])
    ours = {"HTTP": posting(entry), "the command client": client}
    for kind in COMMANDS:
        print(f"  {kind}")
        medians = compare(kind, peers, {name: checked(ours[name], kind) for name in ours}, ROUNDS)
        fastest = min(peers, key=medians.get)
        print(f"  {kind}, each alone with the fastest peer")
        for name, call in ours.items():
            compare(kind, {fastest: peers[fastest]}, {name: call}, ROUNDS * 4)
    print("  floors")
    unjudged = posting(entry | {"url": entry["url"].replace("/claude/", "/nobody/")})
    compare(
        "harmless", {"hol-guard": peers["hol-guard"]}, {"HTTP, a bare 404": unjudged}, ROUNDS * 4
    )
    compare("harmless", {"HTTP, a bare 404": unjudged}, {"HTTP": ours["HTTP"]}, ROUNDS * 4)
    bare = (sys.executable, "-I", "-S", "-c", "pass")
    # Hosts start a hook's command through a shell.
    starts = {
        "python -I -S -c pass": spawning(*bare),
        "the same through sh": spawning("/bin/sh", "-c", f"exec {shlex.join(bare)}"),
    }
    compare("harmless", starts, {"the command client": client}, ROUNDS * 4)
    launch.stop(home)


def spawning(*argv):
    return lambda body: subprocess.run(argv, input=body, capture_output=True).stdout


def posting(handler):
    url = urlsplit(handler["url"])
    connection = http.client.HTTPConnection(url.netloc)

    def call(body):
        connection.request("POST", url.path, body, handler["headers"])
        return connection.getresponse().read()

    return call


def checked(call, kind):
    def checking(body):
        assert (call(body) == b"{}") == (kind == "harmless"), body

    return checking


def compare(kind, theirs, ours, rounds):
    """Print each one's median, and its share of the fastest of theirs."""
    commands = (COMMANDS[kind][n % len(COMMANDS[kind])].format(n) for n in range(rounds))
    bodies = [json.dumps(payloads.bash(each, cwd=Path.cwd())).encode() for each in commands]
    medians = in_turn(theirs | ours, bodies)
    fastest = min(medians[name] for name in theirs)
    for name, median in medians.items():
        label = f"{name} {PEERS.get(name, '')}"
        print(f"    {label:26} {median * 1000:7.2f} ms  {median / fastest:6.3f}")
    return medians


if __name__ == "__main__":
    measure(*sys.argv[1:])
