"""`kill -9` under load, of the kernel, its parent, and both."""

import contextlib
import http.client
import itertools
import random
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe.client import launch
from tests.faults.rig import DANGEROUS, guards, processes, prompt, signal_to, wait_until_ended
from tests.support import payloads
from tests.support.process import leverframe, rows, send, wait_for

SESSIONS = 4


class Load:
    """Agents that call as fast as they are answered, and note each answer."""

    def __init__(self, home):
        self.home = home
        self.answers = {}
        self.refused_connections = 0

    @contextlib.contextmanager
    def running(self, rng):
        self._working = True
        with ThreadPoolExecutor(SESSIONS) as pool:
            agents = [pool.submit(self._work, f"s{n}", rng.random()) for n in range(SESSIONS)]
            try:
                yield
            finally:
                self._working = False
        for agent in agents:
            agent.result()

    def wait_for_answers(self, count):
        goal = len(self.answers) + count
        wait_for(lambda: len(self.answers) >= goal, 60)

    def _work(self, session, seed):
        rng = random.Random(seed)
        for number in itertools.takewhile(lambda _: self._working, itertools.count()):
            dangerous = rng.random() < 0.3
            call = payloads.bash(DANGEROUS if dangerous else f"echo {number}", session=session)
            # Some are large enough to be kept as artifacts.
            call["tool_input"]["description"] = f"{number} " * rng.choice([1] * 50 + [20_000])
            try:
                self.answers[call["tool_use_id"]] = dangerous, send(self.home, call).decision
            except (ConnectionError, http.client.HTTPException) as error:
                self.refused_connections += isinstance(error, ConnectionRefusedError)
                time.sleep(0.01)


@pytest.mark.parametrize("victims", ["kernel", "parent", "parent kernel"])
def test_no_answer_is_lost_and_nothing_dangerous_passes(home, rng, long, capsys, victims):
    kills = (100 if victims == "kernel" else 20) if long else 2
    load, recoveries_s = Load(home), []
    launch.start(home)
    with load.running(rng):
        for _ in range(kills):
            load.wait_for_answers(rng.randrange(1, 60))
            pids, started = processes(home), time.monotonic()
            signal_to([pids[name] for name in victims.split()], signal.SIGKILL)
            wait_until_ended(pids.values() if "parent" in victims else [pids["kernel"]])
            if victims == "parent kernel":
                prompt()
            load.wait_for_answers(SESSIONS + 1)
            recoveries_s.append(time.monotonic() - started)

    journalled = {row["call"]["id"]: row["applied"] for row in rows("log") if row["call"]}
    for id, (dangerous, decision) in load.answers.items():
        assert (decision, journalled[id]) == (("deny", "deny") if dangerous else (None, "continue"))
    leverframe("verify")
    assert bool(load.refused_connections) == (victims == "parent kernel")
    if long:
        with capsys.disabled():
            median, worst = statistics.median(recoveries_s), max(recoveries_s)
            dangerous = sum(each for each, _ in load.answers.values())
            print(f"\n{victims}: {kills} kills, {len(load.answers):,} answers, ", end="")
            print(f"{dangerous:,} of them dangerous, {len(journalled):,} journalled, ", end="")
            print(f"back in {median:.2f} s (median), {worst:.2f} s (worst)")


def test_a_restart_is_reported_and_what_the_operator_decided_stands(home):
    launch.start(home)
    send(home, payloads.bash("ls", session="stopped"))
    leverframe("abort", "stopped", "--yes")
    signal_to([pid := processes(home)["kernel"]], signal.SIGKILL)
    wait_until_ended([pid])

    assert send(home, payloads.bash("ls", session="stopped")).ends_run
    shown = leverframe("status").stdout
    assert "died, and was restarted" in shown
    leverframe(*shown.rpartition("To dismiss: leverframe")[2].split())
    assert "restarted" not in leverframe("status").stdout


def test_several_starts_at_once_make_one_kernel(home, long):
    for _ in range(20 if long else 1):
        with ThreadPoolExecutor(6) as pool:
            prompts = [pool.submit(prompt) for _ in range(2)]
            pids = set(pool.map(launch.start, [home] * 4))

        assert [each.result().stdout for each in prompts] == ["{}"] * 2
        assert pids == {processes(home)["kernel"]}
        assert guards(home)
        assert launch.stop(home)
        assert not launch.stop(home)
        with pytest.raises(ConnectionRefusedError):
            guards(home)
    leverframe("verify")
