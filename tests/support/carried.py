"""What the rigs of Pi and OpenCode share."""

import contextlib
import json
import os
import signal
import socketserver
import subprocess
import threading

from leverframe.client.control import Control
from tests.support.chat import ChatModel
from tests.support.keys import github_token
from tests.support.model import use
from tests.support.process import LEVERFRAME, rows
from tests.support.program import Played, Program


class Carried(Program):
    def __init__(self, offline, project, user_home):
        super().__init__(offline, project, user_home, ChatModel(offline.listener))
        self.env["PWD"] = str(project)

    @staticmethod
    def shell(command, **more):
        return use("bash", command=command, **more)

    @contextlib.contextmanager
    def started(self, *argv, **options):
        """The process is ended with the block, or after two minutes."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
        place = {"cwd": self.project, "env": self.env, "start_new_session": True}
        with subprocess.Popen(self.offline.argv(*argv), **place, **pipes) as process:

            def end():
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

            (watchdog := threading.Timer(120, end)).start()
            try:
                yield process
            finally:
                watchdog.cancel()
                end()

    def finish(self, flags, run):
        """Run the subclass's `prompted` command line; with `run`, through `leverframe run`."""
        program, *arguments = self.prompted(*flags)
        argv = (*((LEVERFRAME, "run", program, "--") if run else (program,)), *arguments)
        with self.started(*argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        return Played(self.model.told, self.model.requests, output, errors, process.returncode)


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def phases():
    return [phase for row in rows("log") for phase in row["phases"]]


def session(home):
    (only,) = Control(home).call("status")["sessions"]
    return only


def alerts(home):
    return [alert["text"] for alert in Control(home).call("status")["alerts"]]


def notes_with_a_token(project):
    """Write `notes.txt`, and return the secret in it."""
    (project / "notes.txt").write_text(f"Before {(token := github_token())} after\n")
    return token


@contextlib.contextmanager
def console(home):
    """A console that answers nothing. Yields a function that lists the requests."""
    control = Control(home)
    with control.follow(0, console=True):
        yield lambda: control.call("status")["approvals"]


def answer(status, body, length=None):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%b" % (status, length or len(body), body)


@contextlib.contextmanager
def impostor(reply):
    """A kernel's socket in the working folder. With no reply, the client has to give up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            while self.request.recv(1 << 16) and reply is None:
                pass
            if reply:
                self.request.sendall(reply)

    with socketserver.UnixStreamServer("hook.sock", Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield
        finally:
            server.shutdown()
