"""A disk that is full, and a journal that is locked, damaged or taken away."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from leverframe import ask
from leverframe.client import launch
from leverframe.client.control import Control
from leverframe.client.home import Home
from tests.faults.rig import DANGEROUS, PROMPT, alerts, guards, prompt
from tests.support import payloads
from tests.support.bench import hook
from tests.support.process import LEVERFRAME, leverframe, send, wait_for
from tests.support.tools import unavailable


class SmallDisk:
    """A HOME of 4 MB, which exists only in a mount namespace of its own."""

    def __init__(self, folder):
        self._user = () if os.geteuid() == 0 else ("-U", "--preserve-credentials")
        script = 'mount -t tmpfs -o size=4m small "$0" && echo mounted && read _'
        self.holder = subprocess.Popen(
            ["unshare", "-rm" if self._user else "-m", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.mounted = bool(self.holder.stdout.readline())
        self.seen_from_here = Path(f"/proc/{self.holder.pid}/root{folder}")
        self.home = Home(Path("unused"), self.seen_from_here / ".local/state/leverframe")
        self._env = {**os.environ, "HOME": str(folder)}

    def leverframe(self, *arguments, status=0, input=""):
        argv = ["nsenter", "-t", str(self.holder.pid), *self._user, "-m", LEVERFRAME, *arguments]
        done = subprocess.run(argv, env=self._env, input=input, text=True, capture_output=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextlib.contextmanager
    def full(self):
        with (filler := self.seen_from_here / "filler").open("wb", 0) as file:
            file.write(bytes(4 << 20))
        assert shutil.disk_usage(self.seen_from_here).free == 0
        yield
        filler.unlink()


@pytest.fixture
def disk(user_home, installer_env):
    (user_home / "small").mkdir()
    disk = SmallDisk(user_home / "small")
    with disk.holder:
        if not disk.mounted:
            unavailable("this machine allows no mount namespace", installer_env)
        yield disk
        launch.stop(disk.home)


def test_on_a_full_disk_calls_are_refused_until_there_is_room(disk):
    disk.leverframe("start")
    assert guards(disk.home)
    with disk.full():
        # Until then, SQLite may write over what its log has already passed on.
        wait_for(lambda: send(disk.home, payloads.bash("ls")).reason)
        for command in (DANGEROUS, "echo " + "x " * 50_000):
            reply = send(disk.home, payloads.bash(command))
            assert (reply.decision, "its disk has room" in reply.reason) == ("deny", True)
        assert "not saved yet" in disk.leverframe("abort", "s1", "--yes")
        assert "cannot be written" in disk.leverframe("status")
        assert send(disk.home, payloads.event("ConfigChange", session="s2")) == {}
        wait_for(lambda: "calls were refused meanwhile" in alerts(disk.home))

    wait_for(lambda: not Control(disk.home).call("status")["journal_error"])
    assert send(disk.home, payloads.bash("ls", session="s2")) == {}
    disk.leverframe("stop")
    disk.leverframe("verify")
    disk.leverframe("start")
    assert send(disk.home, payloads.bash("ls")).ends_run


@pytest.mark.parametrize("used", [False, True])
def test_starting_on_a_full_disk_says_to_make_room_and_loses_nothing(disk, used):
    if used:
        (disk.seen_from_here / ".claude").mkdir()
        (disk.seen_from_here / ".claude/settings.json").write_text('{"model": "opus"}')
        disk.leverframe("connect", "claude")
        disk.leverframe("hook", "claude", input=PROMPT)
        disk.leverframe("stop")
    with disk.full():
        assert "room" in disk.leverframe("hook", "claude", input=PROMPT, status=2)
        if used:
            disk.leverframe("disconnect", "claude")
            assert (
                disk.seen_from_here / ".claude/settings.json"
            ).read_text() == '{"model": "opus"}'

    disk.leverframe("hook", "claude", input=PROMPT)
    assert guards(disk.home)
    assert disk.leverframe("log").count("prompt.submit") == 1 + used
    assert not list(disk.home.state.glob("damaged-*"))


def test_damage_on_a_full_disk_costs_no_state(disk):
    disk.leverframe("hook", "claude", input=PROMPT)
    disk.leverframe("abort", "s1", "--yes")
    disk.leverframe("stop")
    with contextlib.closing(sqlite3.connect(shutil.copy(disk.home.journal, "copy"))) as db:
        db.execute("DROP TABLE anchor")
    shutil.copy("copy", disk.home.journal)
    with disk.full():
        (disk.seen_from_here / "filler").write_bytes(
            (disk.seen_from_here / "filler").read_bytes()[: -40 << 10]
        )
        assert "room" in disk.leverframe("start", status=1)

    disk.leverframe("start")
    assert send(disk.home, payloads.bash("ls")).ends_run


def test_a_locked_journal_names_the_way_out_whether_the_kernel_runs_or_starts(home):
    launch.start(home)
    with contextlib.closing(sqlite3.connect(home.journal)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "Close the program that has" in send(home, payloads.bash("ls")).reason
    assert guards(home)

    launch.stop(home)
    with contextlib.closing(sqlite3.connect(home.journal)) as other:
        other.execute("PRAGMA locking_mode = EXCLUSIVE")
        other.execute("BEGIN EXCLUSIVE")
        assert "Close the program that has" in prompt(status=2).stderr
    prompt()
    assert guards(home)
    assert not list(home.state.glob("damaged-*"))
    leverframe("verify")


@pytest.mark.parametrize("harm", ["log deleted", "replaced"])
def test_a_journal_that_loses_a_file_under_a_running_kernel_begins_again(home, harm):
    launch.start(home)
    send(home, payloads.bash("ls", session="stopped"))
    Control(home).call("abort", session="stopped")
    if harm == "replaced":
        Path("other").write_text("Something else.")
        Path("other").replace(home.journal)
    else:
        Path(f"{home.journal}-wal").unlink()
    wait_for(lambda: "The journal was damaged" in alerts(home))

    assert guards(home)
    assert list(home.state.glob("damaged-*/journal.db"))
    leverframe("verify")
    assert send(home, payloads.bash("ls", session="stopped")).ends_run


@pytest.mark.parametrize(
    "damage",
    ["'$[0].mode', 'oFf'", "'$[0].until', 'soon'", """'$[0].target', json('{"plugio": "a"}')"""],
)
async def test_a_switch_that_makes_no_sense_counts_as_damage(bench, damage):
    await bench.controls.switch("off", plugin="shell-gate", confirmed=True)
    update = f"UPDATE state SET value = json_set(value, {damage}) WHERE key = 'switches'"
    bench.kernel.journal.db.execute(update)
    await bench.restart()

    assert "journal-damaged" in bench.kernel.recorder.alerts
    assert await bench.bash() == {}
    assert (await bench.bash(DANGEROUS)).decision == "deny"


async def test_whatever_bytes_are_damaged_the_kernel_starts_guards_and_deletes_nothing(
    bench, rng, long
):
    await bench.plugin("asker", hook(lambda call, _: ask("?") if "ask" in call.command else None))
    for number in range(6):
        await bench.bash("ask", session=f"s{number}")
    await bench.controls.allow_retry(bench.last["id"])
    await bench.controls.switch("off", plugin="guards", for_s=60, confirmed=True)
    await bench.controls.abort("s1")
    bench.kernel.recorder.alert("note", "Look.")
    await bench.__aexit__()
    sound = bench.home.journal.read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]

    for _ in range(1500 if long else 10):
        damaged = bytearray(sound)
        for at in rng.sample(used, rng.choice([1, 3, 30])):
            damaged[at] ^= 1 << rng.randrange(8)
        damaged = damaged[: rng.choice([None] * 9 + [rng.randrange(1, len(sound))])]
        bench.home.journal.write_bytes(damaged)
        await bench.__aenter__()
        await bench.bash(session="early")
        bench.kernel.mend_journal()

        assert await bench.bash(session="new") == {}, bench.alerts
        assert (await bench.bash(DANGEROUS, session="new")).decision == "deny"
        await bench.controls.status()
        await bench.__aexit__()
        for aside in bench.home.state.glob("damaged-*"):
            assert (aside / "journal.db").exists()
            shutil.rmtree(aside)
