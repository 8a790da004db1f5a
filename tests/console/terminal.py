"""A program on a real pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, *argv, size=(120, 36), env=None):
        self._line, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        env = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})}
        self.process = subprocess.Popen(
            argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
        )
        os.close(theirs)
        self.output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._line)

    def send(self, keys):
        os.write(self._line, os.fsencode(keys))

    def read(self, timeout_s=0.05):
        if select.select([self._line], [], [], timeout_s)[0]:
            with contextlib.suppress(OSError):
                self.output += os.read(self._line, 1 << 20)

    def wait_for(self, text, timeout_s=40):
        deadline = time.monotonic() + timeout_s
        while text.encode() not in self.output:
            assert time.monotonic() < deadline, f"{text!r} never came: {self.output[-2000:]}"
            self.read()

    def wait_for_exit(self, timeout_s=40):
        deadline = time.monotonic() + timeout_s
        while self.process.poll() is None:
            assert time.monotonic() < deadline, "it never ended"
            self.read()
        self.read(0)
        return self.process.returncode
