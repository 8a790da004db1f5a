"""Brings the rollups up to date for the kernel, in a process that gives way to every other."""

import os
import sys
from pathlib import Path

from leverframe.analysis.scorecards.rollups import with_rollups
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError

if __name__ == "__main__":
    os.nice(19)
    try:
        with_rollups(Home(*map(Path, sys.argv[1:])), lambda _: None, lambda *_: None)
    except (LeverframeError, OSError) as error:
        sys.exit(str(error))
