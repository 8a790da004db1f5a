"""One kernel under many sessions, with the default plugins and the journal on. It needs Linux."""

import multiprocessing
import statistics

from leverframe.client import launch
from tests.benchmarks._agents import flat_out, scratch_home, steadily
from tests.console.terminal import Terminal
from tests.support.process import LEVERFRAME

SESSIONS, PER_SECOND, SECONDS = 100, 500, 20


def main():
    with scratch_home() as home:
        launch.start(home)
        show("no console", steadily(home, SESSIONS, PER_SECOND, SECONDS))
        show("console open", watched(home))
        for sessions in (1, SESSIONS, 10 * SESSIONS):
            flat_out(home, sessions, 2000)
            rate = flat_out(home, sessions, 20_000)
            print(f"  {sessions:4} sessions at once           {rate:,.0f} decisions a second")
        show("console on 500", watched(home))


def watched(home):
    with Terminal(LEVERFRAME) as terminal:
        terminal.wait_for("following")
        screen = multiprocessing.Process(target=watch, args=(terminal,))
        screen.start()
        try:
            return steadily(home, SESSIONS, PER_SECOND, 2 + SECONDS)[2 * PER_SECOND :]
        finally:
            screen.kill()
            screen.join()


def watch(terminal):
    while True:
        terminal.read(1)
        terminal.output = b""


def show(name, times):
    median, p99 = (statistics.quantiles(times, n=100)[rank - 1] * 1000 for rank in (50, 99))
    print(
        f"  {PER_SECOND} a second, {name:15} median {median:.2f} ms, p99 {p99:.1f} ms, "
        f"worst {max(times) * 1000:.0f} ms"
    )
