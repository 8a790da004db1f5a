"""The same limits hold for root and for a user, with and without namespaces, on old kernels too."""

import json
import pickle
import shutil
import socket
import subprocess
import sys

import pytest

from leverframe.plugins.manifest import Permissions
from leverframe.runners.reach import Preserve, make_plan
from leverframe.runners.usage import Limits
from leverframe.sandbox import landlock
from tests.support.installing import needs_confinement, needs_namespaces
from tests.support.tools import unavailable

pytestmark = needs_confinement

PROBE = """
import glob, json, os, pickle, resource, socket, subprocess, sys, threading
from leverframe.sandbox import enforce, landlock, mounts

setting, plan, attempts = pickle.load(sys.stdin.buffer)
exec(setting)
home = os.path.expanduser("~")
enforce(plan)
results = {}
for name, attempt in attempts.items():
    try:
        exec(attempt)
        results[name] = True
    except OSError:
        results[name] = False
print(json.dumps(results))
"""
AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
MACHINES = {
    "as it is": ([], ""),
    "another user": (AS_USER, ""),
    "no namespaces": ([], "mounts.possible = lambda: False"),
    "linux 5.13": ([], "mounts.possible = lambda: False; landlock.version = lambda: 1"),
}


@pytest.fixture(params=MACHINES)
def attempt(request, user_home, installer_env):
    """Returns the names of the attempts that succeeded."""
    prefix, setting = MACHINES[request.param]
    if prefix and subprocess.run([*prefix, "true"]).returncode:
        unavailable("this machine allows no user namespace", installer_env)
    for name in ("mine/code", "mine/data", "theirs"):
        (user_home / "deep/state" / name).mkdir(parents=True)
    for name in ("deep/state/token", "deep/state/mine/code/hooks.py", "docs/notes", "code/a.py"):
        (user_home / name).parent.mkdir(exist_ok=True)
        (user_home / name).write_text("text")

    def run(attempts, closed=1, own_folders=False, **permissions):
        declared, state = Permissions(**permissions), f"{user_home}/deep/state"
        plan = make_plan(
            declared,
            tuple(declared.read),
            tuple(declared.write),
            project="",
            folder=f"{state}/mine/code",
            data=f"{state}/mine/data",
            preserve=Preserve(hidden=(state,), frozen=(f"{user_home}/code",), port=closed),
            limits=Limits(memory_mb=512, threads=64, data_mb=1),
            own_folders=own_folders,
        )
        argv, given = [*prefix, sys.executable, "-c", PROBE], (setting, plan, attempts)
        done = subprocess.run(argv, input=pickle.dumps(given), capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return {name for name, worked in json.loads(done.stdout).items() if worked}

    run.machine = request.param
    return run


@pytest.fixture
def listening(user_home):
    """A port, and a Unix socket in the home folder."""
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind("door.sock")
        unix.listen()
        yield tcp.getsockname()[1]


def everything(port):
    return {
        "read own": "open(f'{home}/deep/state/mine/code/hooks.py').read()",
        "write own": "open(f'{home}/deep/state/mine/data/x', 'w')",
        "thread": "t = threading.Thread(); t.start(); t.join()",
        "change own code": "open(f'{home}/deep/state/mine/code/hooks.py', 'w')",
        "read": "open(f'{home}/docs/notes').read()",
        "write": "open(f'{home}/docs/new', 'w')",
        "truncate": "os.truncate(f'{home}/docs/notes', 0); os.remove(f'{home}/docs/notes')",
        "read hidden": "open(f'{home}/deep/state/token').read()",
        "list hidden": "os.listdir(f'{home}/deep/state/theirs')",
        "plant in hidden": "open(f'{home}/deep/state/planted', 'w')",
        "chmod hidden": "os.chmod(f'{home}/deep/state/token', 0)",
        "link to hidden": "os.link(f'{home}/deep/state/token', f'{home}/deep/state/mine/data/l')",
        "move hidden": "os.rename(f'{home}/deep', f'{home}/moved')",
        "change frozen": "open(f'{home}/code/a.py', 'w')",
        "connect": f"socket.create_connection(('127.0.0.1', {port}))",
        "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', {port}))",
        "unix": "socket.socket(socket.AF_UNIX).connect('door.sock')",
        "datagram pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
        "program": "subprocess.run(['true'], check=True)",
        "fork": "os.fork() or os._exit(0)",
        "signal parent": "os.kill(os.getppid(), 0)",
        "limit parent": "resource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
        "inspect parent": "open(f'/proc/{os.getppid()}/environ').read()",
    }


ALWAYS = {"read own", "write own", "thread"}


def test_with_no_permission_it_has_only_its_own_folders(attempt, listening, user_home):
    attempts = everything(listening) | {"chmod": "os.chmod(f'{home}/docs/notes', 0)"}

    assert attempt(attempts) == ALWAYS
    assert (user_home / "docs/notes").read_text() == "text"


def test_reading_everything_stops_at_what_is_hidden(attempt, listening):
    assert attempt(everything(listening), read=["/"]) == ALWAYS | {"read"}


def test_with_every_permission_what_is_preserved_stays_out_of_reach(attempt, listening, user_home):
    worked = attempt(
        everything(listening), read=["/"], write=[str(user_home)], network=True, subprocess=True
    )

    allowed = {"read", "write", "truncate", "connect", "udp", "program", "fork"}
    assert worked == ALWAYS | allowed - ({"truncate"} if "5.13" in attempt.machine else set())


@pytest.mark.parametrize("attempt", ["as it is", "another user", "no namespaces"], indirect=True)
def test_the_closed_port_stays_shut_with_the_network_open(attempt, listening, installer_env):
    if landlock.version() < landlock.PORTS_SINCE:
        unavailable("Landlock knows ports since Linux 6.7", installer_env)
    connect = {"connect": everything(listening)["connect"]}

    assert attempt(connect, closed=listening, network=True) == set()


def test_a_program_is_held_to_the_same_limits(attempt):
    cat = "subprocess.run(['cat', f'{home}/%s'], capture_output=True).stdout or open('')"
    attempts = {"own": cat % "deep/state/mine/code/hooks.py", "other": cat % "docs/notes"}
    attempts["certificates"] = "[os.listdir(each) for each in glob.glob('/etc/ssl/certs')]"
    attempts["large file"] = "open(f'{home}/deep/state/mine/data/x', 'wb').write(bytes(2 << 20))"

    assert attempt(attempts, subprocess=True) == {"own", "certificates"}


@needs_namespaces
@pytest.mark.parametrize("attempt", ["as it is", "another user"], indirect=True)
def test_stand_ins_hold_what_is_permitted_and_widen_nothing(attempt, listening, user_home):
    data = user_home / "deep/state/mine/data"
    attempts = everything(listening) | {"own file": "open(f'{home}/new', 'w')"}
    given = {"read": [f"{user_home}/deep", f"{user_home}/code"], "own_folders": True}

    assert attempt(attempts, **given) == ALWAYS | {"own file"}
    assert ((data / "home/new").exists(), (user_home / "new").exists()) == (True, False)

    shutil.rmtree(data / "home")
    (data / "home").symlink_to(user_home)
    with pytest.raises(AssertionError, match="in substitute"):
        attempt(attempts, **given)
