"""A network namespace with only loopback, for the real hosts and the kernel that serves them."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


class Offline:
    """`listener` is a socket inside the namespace that this process can accept on."""

    def __init__(self):
        self._as_root = os.geteuid() == 0
        self._line, theirs = socket.socketpair()
        with theirs:
            argv = ["unshare", "-n" if self._as_root else "-rn", sys.executable, "-I", __file__]
            self._holder = subprocess.Popen(argv, stdin=theirs, env={"PATH": os.environ["PATH"]})
        _, descriptors, _, _ = socket.recv_fds(self._line, 1, 1)
        if not descriptors:
            self.close()
            raise OSError("this machine allows no network namespace")
        self.listener = socket.socket(fileno=descriptors[0])

    def argv(self, *argv):
        """The command line that runs `argv` inside."""
        user = () if self._as_root else ("-U", "--preserve-credentials")
        return ["nsenter", "-t", str(self._holder.pid), *user, "-n", *map(str, argv)]

    def close(self):
        self._line.close()
        self._holder.wait()


def raise_loopback():
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _hold():
    raise_loopback()
    with socket.socket(fileno=sys.stdin.fileno()) as line:
        listener = socket.create_server(("127.0.0.1", 0))
        socket.send_fds(line, [b"."], [listener.fileno()])
        line.recv(1)


if __name__ == "__main__":
    _hold()
