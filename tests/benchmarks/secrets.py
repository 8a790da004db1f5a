"""The secret detector against plain JSON encoding, and the shell prefix against a bare shell."""

import os
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from leverframe.client import launch
from leverframe.client.home import Home
from leverframe.core.secrets import Detector
from leverframe.core.values import encode
from leverframe.hosts.claude import prefix
from tests.support.keys import base64_data, chars, github_token

SIZE = 5_000_000
HOSTILE = (
    "token=1",
    "://a:b",
    "-----BEGIN PRIVATE KEY-----",
    "Private-Lines: 1 ",
    "eyJ-",
    "sk-ant-",
    ":aaaaaa@tcp",
    "redis-cli set a ",
    "secret='aaaa1111' ",
)


def median_ms(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def texts():
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-s]*/*.py"))
    source = "".join(path.read_text(errors="replace") for path in modules)
    source *= SIZE // len(source) + 1
    yield "Python source", source
    yield "base64", base64_data(SIZE)
    yield (
        "a log",
        "".join(f"12:00:{n % 60} GET /a/{chars(12)} 200 {n}\n" for n in range(SIZE // 30)),
    )
    yield (
        "source with 2,500 keys",
        "".join(f"{source[at : at + 1958]} {github_token()} " for at in range(0, SIZE, 1958)),
    )
    yield "nothing but keys", "\n".join(github_token() for _ in range(SIZE // 40))
    for unit in HOSTILE:
        yield f"{unit!r:.20} repeated", unit * (SIZE // len(unit))


def detector():
    masking = Detector(b"key")
    print(f"{'masking 5 MB of':32}{'ms':>8}{'x JSON':>8}{'x 0.5 MB':>10}")
    for name, text in texts():
        whole, tenth = text[:SIZE], text[: SIZE // 10]
        small = median_ms(lambda text=tenth: masking.mask(text))
        large = median_ms(lambda text=whole: masking.mask(text), 3 if small < 30 else 1)
        encoding = median_ms(lambda text=whole: encode(text))
        print(f"{name:32}{large:8.0f}{large / encoding:8.1f}{large / small:10.1f}")
    record = {
        "phase": "tool.call.before",
        "subject": "git status",
        "hooks": [{"plugin": "secrets"}],
    }
    plain = median_ms(lambda: encode(record), 5000) * 1000
    masked = median_ms(lambda: masking.masked_json(record), 5000) * 1000
    print(f"a small clean record: {masked:.1f} µs, {masked / plain:.1f} x JSON")


def shell_prefix(folder):
    home, script = Home.at(folder), folder / prefix.FILE_NAME
    prefix.write_script(script, home, "")
    launch.start(home)
    env = {"PATH": os.defpath, "SHELL": "/bin/bash"}
    try:
        for name, command in (("succeeds", "echo a"), ("fails", "echo a; false")):
            with (folder / "out").open("a") as out:
                bare, wrapped = (
                    median_ms(lambda argv=argv: subprocess.run(argv, stdout=out, env=env), 40)
                    for start in (["/bin/bash", "-c"], [script])
                    for argv in [[*start, f"{command} && pwd -P >| /dev/null"]]
                )
            print(
                f"a command that {name}: +{wrapped - bare:.1f} ms, {wrapped / bare:.1f} x bash -c"
            )
    finally:
        launch.stop(home)


def main():
    detector()
    with tempfile.TemporaryDirectory() as folder:
        shell_prefix(Path(folder))
