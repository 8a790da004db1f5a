"""The process behind `try_on_history`. It reads a request, and prints progress and a finding."""

import asyncio
import json
import os
import sys
from collections import deque
from dataclasses import asdict
from pathlib import Path

from leverframe.analysis.offer import LAST_CALLS, Finding
from leverframe.analysis.rerun.set_up import Proposal
from leverframe.analysis.whatif import Totals, Window, what_if
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe.plugins.installation import Installation

_EXAMPLES = 5


async def _find(home: Home, installation: Installation, folder: Path) -> Finding:
    totals, examples = Totals(), deque[str](maxlen=_EXAMPLES)
    proposal, window = Proposal(staged=[(installation, folder)]), Window(last_calls=LAST_CALLS)
    async for each in what_if(home, proposal, window, totals, lambda *at: _tell("progress", *at)):
        examples.append(f"{each.after.verdict} (decision {each.id}): {each.subject[:200]}")
    stopped, others = totals.calls_stopped, totals.changed - totals.calls_stopped
    sentences = [f"This would have stopped {stopped:,} of your last {totals.calls:,} calls."]
    if not totals.decisions:
        sentences = ["There is no history to try it on. `leverframe import claude` brings some."]
    elif not any(hook.pure for hook in installation.approved().hooks) and not totals.changed:
        sentences = ["It cannot be tried on your history: none of its hooks is declared pure."]
    else:
        sentences += [f"Other decisions that would differ: {others:,}."] if others else []
        own = f"{installation.name}/"
        reasons = [each for each in totals.reasons.most_common() if each[0].startswith(own)]
        sentences += [f"Not evaluated for {count:,}: {why}." for why, count in reasons[:_EXAMPLES]]
    return Finding(sentences, list(examples), totals.calls, stopped)


def _tell(*message: object) -> None:
    print(json.dumps(["leverframe", *message]), flush=True)


def _main() -> None:
    os.nice(10)
    request = json.load(sys.stdin)
    home = Home(*map(Path, request["home"]))
    installation = Installation.model_validate(request["installation"])
    try:
        _tell("finding", asdict(asyncio.run(_find(home, installation, Path(request["folder"])))))
    except (LeverframeError, OSError) as error:
        _tell("error", str(error))


if __name__ == "__main__":
    _main()
