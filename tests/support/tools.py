"""Pinned copies of other people's programs, installed once under `.tools/`."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def unavailable(reason, env):
    """A developer may lack something that CI may not."""
    if env.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def npm_package(name, version, env):
    """The `node_modules` folder that holds the package. Its install scripts are not run."""
    folder = TOOLS / f"{name.rpartition('/')[2]}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            npm = shutil.which("npm", path=env["PATH"]) or unavailable("npm is missing", env)
            flags = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
            install = [npm, "install", "--prefix", folder, *flags, f"{name}@{version}"]
            subprocess.run(install, env=env, check=True, capture_output=True)
            (folder / ".ready").touch()
    return folder / "node_modules"


def pip_package(name, version, env):
    """The `bin` folder of a virtual environment that holds the package."""
    folder = TOOLS / f"{name}-{version}"
    if not (folder / ".ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], env=env, check=True)
        install = [folder / "bin/python", "-m", "pip", "install", "-q", f"{name}=={version}"]
        subprocess.run(install, env=env, check=True, capture_output=True)
        (folder / ".ready").touch()
    return folder / "bin"
