"""Python agents on a fake model, one module for each way of building one.

Each has `Built(supervisor, model, tools)`, whose `run(prompt)` returns the agent's last message.
`model` takes a request as `chat` builds it, and returns text or a list of uses. A tool's
`RuntimeError` is shown to the model, in whatever way the framework has for that.
"""

import itertools
import json
import subprocess


def chat(messages, **settings):
    """`messages` are pairs of a role and a text."""
    listed = [{"role": role, "content": text} for role, text in messages]
    return {"messages": listed, "tools": ["some"], **settings}


class Script:
    """A model that takes its steps in turn: text, an error, or any `use`s. Then it is "done"."""

    def __init__(self, *steps):
        self.requests = []
        self._steps = iter(steps)
        self._ids = itertools.count(1)

    def __call__(self, request):
        self.requests.append(request)
        if isinstance(step := next(self._steps, "done"), Exception):
            raise step
        if isinstance(step, str):
            return step
        uses = step if isinstance(step, list) else [step]
        return [{"id": f"call_{next(self._ids)}", **each} for each in uses]

    @property
    def heard(self):
        """All that it was ever sent."""
        return json.dumps(self.requests)

    @property
    def last(self):
        """The texts of the latest request."""
        return [message["content"] for message in self.requests[-1]["messages"]]


def bash(command: str) -> str:
    """Run a shell command."""
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout
