"""Many agents at once, at so little cost that the kernel is what gets measured."""

import contextlib
import itertools
import json
import os
import random
import select
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from leverframe.client import launch
from leverframe.client.door import HookDoor
from leverframe.client.home import Home
from tests.support import payloads

CALLS_IN_A_SESSION = 1000
# Text to classify. Nothing here runs it. No two calls are alike, so no cache can answer.
_COMMANDS = (
    "ls -la src/part{}",
    "git status --short -- src/part{}",
    "grep -rn 'TODO {}' src | head -20",
    "python -m pytest -q tests/test_part{}.py",
    "cd src && cat part{}.py",
    "git log --oneline -5 -- docs/page{}.md",
)
# One that is denied outright. An ask would wait for a person while a console is open.
_RISKY, _RISKY_EVERY = "rm -rf ~ # {}", 50


@contextlib.contextmanager
def scratch_home():
    """An empty environment and a scratch HOME, which has a git repository at `project`."""
    kept = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(HOME=folder, PATH="/usr/bin:/bin", LANG="C.UTF-8")
        subprocess.run(["git", "init", "-q", f"{folder}/project"], check=True)
        home = Home.find()
        try:
            yield home
        finally:
            launch.stop(home)
            os.environ.clear()
            os.environ.update(kept)


class Agent:
    """Sends Claude Code's pre-tool events: shell calls, with a file read now and then."""

    _numbers = itertools.count(1)

    def __init__(self, home):
        door = HookDoor.of(home)
        self._link = socket.create_connection(("127.0.0.1", door.port))
        self._head = (
            f"POST /leverframe/claude/PreToolUse HTTP/1.1\r\nHost: 127.0.0.1:{door.port}\r\n"
            f"Authorization: Bearer {door.token}\r\nContent-Length: %d\r\n\r\n%b"
        ).encode()
        self._project = f"{Path.home()}/project"
        self._name, self._calls = os.urandom(4).hex(), itertools.count(random.randrange(1000))

    def fileno(self):
        return self._link.fileno()

    def send(self):
        number = next(self._numbers)
        session = f"{self._name}-{next(self._calls) // CALLS_IN_A_SESSION}"
        where = {"cwd": self._project, "session": session}
        self._risky = number % _RISKY_EVERY == 0
        if number % 4 == 1:
            path = f"{self._project}/src/part{number}.py"
            event = payloads.tool_event("PreToolUse", "Read", {"file_path": path}, **where)
        else:
            command = _RISKY if self._risky else random.choice(_COMMANDS)
            event = payloads.bash(command.format(number), **where)
        body = json.dumps(event).encode()
        self.sent = time.perf_counter()
        self._link.sendall(self._head % (len(body), body))

    def receive(self):
        """Returns how long the answer took."""
        reply = self._link.recv(1 << 16)
        assert reply.endswith(b"\r\n{}") != self._risky, reply
        return time.perf_counter() - self.sent


def flat_out(home, sessions, decisions):
    """Each session calls again as soon as it is answered. Returns the decisions a second."""
    agents = {(agent := Agent(home)).fileno(): agent for _ in range(sessions)}
    poll, started = select.poll(), time.perf_counter()
    for agent in agents.values():
        poll.register(agent, select.POLLIN)
        agent.send()
    answered = 0
    while answered < decisions:
        for descriptor, _ in poll.poll():
            agents[descriptor].receive()
            answered += 1
            if answered + sessions <= decisions:
                agents[descriptor].send()
    return decisions / (time.perf_counter() - started)


def steadily(home, sessions, per_second, seconds):
    """Calls go out on time even while others wait, so a stall counts in full. Returns each time."""
    idle, waiting, times = [Agent(home) for _ in range(sessions)], [], []
    started, total = time.perf_counter(), int(per_second * seconds)
    while len(times) < total:
        sent = len(times) + len(waiting)
        due_s = started + sent / per_second - time.perf_counter() if idle and sent < total else 60
        for agent in select.select(waiting, [], [], max(0, due_s))[0]:
            times.append(agent.receive())
            waiting.remove(agent)
            idle.append(agent)
        if due_s <= 0:
            waiting.append(agent := idle.pop(0))
            agent.send()
    return times


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
