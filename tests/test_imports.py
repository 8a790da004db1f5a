"""Programs that start often stay quick by what they do not import."""

import subprocess
import sys

import pytest

from leverframe.client import hook, launch

HEAVY = {"httptools", "pydantic", "re2", "rich", "textual", "tree_sitter", "uvloop", "watchfiles"}


def imported(*argv):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *argv], input="", text=True, capture_output=True
    )
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    assert "Traceback" not in done.stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize(
    "argv",
    [
        ("-c", "import leverframe, leverframe.client.control, leverframe.client.launch"),
        ("-m", "leverframe_console", "--help"),
        ("-m", "leverframe_console", "status"),
        ("-m", "leverframe_console", "log"),
    ],
    ids=lambda argv: argv[-1],
)
def test_the_api_and_the_clients_load_no_heavy_library(argv):
    assert imported(*argv) & HEAVY == set()


def test_check_leaves_the_heavy_work_to_a_running_kernel(home):
    launch.start(home)

    assert imported("-m", "leverframe_console", "check", "ls") & HEAVY == set()


def test_the_kernel_loads_nothing_that_draws():
    assert imported("-c", "import leverframe.server.process") & {"rich", "textual"} == set()


def test_the_hook_client_adds_only_sockets_to_a_bare_interpreter(tmp_path):
    client = imported(
        "-I", "-S", hook.__file__, str(tmp_path), "config", "claude", "Stop", "attach"
    )

    assert client - imported("-I", "-S", "-c", "pass") <= {"_socket"}
