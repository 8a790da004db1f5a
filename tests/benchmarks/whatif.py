"""What-if on a large journal: decisions a second of processor time, and its memory.

`WHATIF_DECISIONS` sets the size of the larger journal.
"""

import json
import os
import subprocess

from tests.benchmarks._history import history
from tests.support.process import LEVERFRAME

_SIZES = (10_000, int(os.environ.get("WHATIF_DECISIONS", 100_000)))
_SET_UPS = ((), ("--without", "shell-gate"), ("--with", "pii", "--with", "guards"))


def main():
    print(f"{'decisions':>10} {'differ':>7} {'a second':>9} {'peak MB':>8}  set-up")
    for size in _SIZES:
        env = {**os.environ, "LEVERFRAME_HOME": str(history(size).config.parent)}
        for options in _SET_UPS:
            argv = [LEVERFRAME, "whatif", "--json", *options]
            with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as process:
                *_, last = process.stdout
                _, process.returncode, used = os.wait4(process.pid, 0)
            totals = json.loads(last)
            rate = totals["decisions"] / (used.ru_utime + used.ru_stime)
            print(
                f"{totals['decisions']:>10,} {totals['changed']:>7,} {rate:>9,.0f} "
                f"{used.ru_maxrss / 1024:>8.0f}  {' '.join(options) or 'unchanged'}"
            )
