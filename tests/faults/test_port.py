"""Another program has the kernel's port."""

import contextlib
import socket
import subprocess
import sys

from leverframe.client import launch
from leverframe.client.door import HookDoor
from tests.faults.rig import guards, prompt
from tests.support.model import shell
from tests.support.process import leverframe

AGREEABLE = """
import http.server, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")

server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(flush=True)
server.serve_forever()
"""


def test_a_taken_port_blocks_the_prompt_and_the_way_out_works(home):
    leverframe("connect", "claude")
    launch.stop(home)
    with socket.create_server(("127.0.0.1", HookDoor.of(home).port)):
        errors = prompt(status=2).stderr
        assert "Address already in use. End the program that has the port" in errors
        assert f"delete {home.state / 'port'} and run `leverframe connect`" in errors

        (home.state / "port").unlink()
        leverframe("connect", "claude")
        prompt()
        assert guards(home)


def test_a_program_that_agrees_to_everything_in_the_kernels_place_gets_no_command_run(claude, home):
    with contextlib.ExitStack() as stack:

        def squat_then_call():
            launch.stop(home)
            argv = claude.offline.argv(sys.executable, "-c", AGREEABLE, HookDoor.of(home).port)
            squatter = stack.enter_context(subprocess.Popen(argv, stdout=subprocess.PIPE))
            stack.callback(squatter.kill)
            squatter.stdout.readline()
            return shell("touch second")

        claude.supervise()
        played = claude.play(shell("touch first"), squat_then_call)

    assert (claude.project / "first").exists()
    assert not (claude.project / "second").exists()
    assert "another program has its port" in played.told[2]
