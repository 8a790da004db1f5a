"""Pinned copies of other people's programs, installed once under `.tools/`."""

import contextlib
import fcntl
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"
_NODE = "24.16.0"
_OLDEST_NODE = (22, 19)


def unavailable(reason, env):
    """A developer may lack something that CI may not."""
    if env.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def npm_package(name, version, env):
    """The `node_modules` folder that holds the package. Its install scripts are not run."""
    with _installing(f"{name.rpartition('/')[2]}-{version}") as (folder, missing):
        if missing:
            npm = shutil.which("npm", path=env["PATH"]) or unavailable("npm is missing", env)
            flags = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
            install = [npm, "install", "--prefix", folder, *flags, f"{name}@{version}"]
            subprocess.run(install, env=env, check=True, capture_output=True)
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


def node(env):
    """A Node that is new enough for Pi: the one on the PATH, or else conda-forge's."""
    if found := shutil.which("node", path=env["PATH"]):
        said = subprocess.run([found, "--version"], env=env, capture_output=True, text=True).stdout
        if tuple(map(int, re.findall(r"\d+", said))) >= _OLDEST_NODE:
            return Path(found).resolve()
    with _installing(f"nodejs-{_NODE}") as (folder, missing):
        if missing:
            micromamba = shutil.which("micromamba", path=env["PATH"]) or unavailable(
                "Pi needs Node 22.19 or later on the PATH, or micromamba to install it", env
            )
            places = ("--root-prefix", folder / "cache", "--prefix", folder / "env")
            channel = ("--override-channels", "--channel", "conda-forge")
            install = [micromamba, "create", "--yes", *places, *channel, f"nodejs={_NODE}"]
            subprocess.run(install, env=env, check=True, capture_output=True)
    return folder / "env/bin/node"


@contextlib.contextmanager
def _installing(name):
    """Yields a tool's folder, and whether it is still to be filled. Other workers wait."""
    folder = TOOLS / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder, not (folder / ".ready").exists()
        (folder / ".ready").touch()
