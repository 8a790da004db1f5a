import os
import pty
import subprocess

from tests.support.process import LEVERFRAME


def test_the_console_ends_when_its_terminal_closes_without_a_signal():
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    # In a session of its own the terminal is not its controlling one, so no SIGHUP is sent.
    with subprocess.Popen([LEVERFRAME], start_new_session=True, **streams) as console:
        try:
            os.close(theirs)
            drawn = b""
            while b"ENFORCING" not in drawn:
                drawn += os.read(ours, 65536)
            os.close(ours)

            assert console.wait(30) == 129
        finally:
            console.kill()
