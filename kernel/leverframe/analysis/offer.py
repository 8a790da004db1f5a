"""The plugin review's what-if: what a plugin that is not approved yet would have done.

It runs in a process of its own, so that the console stays quick and can end it at any moment.
"""

import asyncio
import contextlib
import json
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass

from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.plugins.candidate import Candidate

LAST_CALLS = 5000


@dataclass(frozen=True)
class Finding:
    sentences: list[str]
    examples: list[str]
    """The latest decisions that would differ."""
    calls: int
    stopped: int


async def try_on_history(
    home: Home, candidate: Candidate, progress: Callable[[int, int], None]
) -> Finding:
    request = {
        "home": [str(home.config), str(home.state)],
        "installation": candidate.installation.model_dump(mode="json"),
        "folder": str(candidate.folder),
    }
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__name__}_process"),
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(json.dumps(request).encode())
        process.stdin.close()
        async for line in process.stdout:
            # A trusted plugin may print too.
            match json.loads(line) if line.startswith(b'["leverframe"') else None:
                case [_, "progress", done, total]:
                    progress(done, total)
                case [_, "finding", fields]:
                    await process.wait()
                    return Finding(**fields)
                case [_, "error", text]:
                    raise LeverframeError(text)
        raise LeverframeError("The trial ended without an answer.")
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.send_signal(signal.SIGINT)
        await process.wait()
