"""Python agents on a fake model, one module for each way of building one.

Each has `Built(supervisor, model, tools)`, whose `run(prompt)` returns the agent's last message.
`model` takes a request as `chat` builds it, and returns text or a list of uses. A tool's
`RuntimeError` is shown to the model, in whatever way the framework has for that.
"""

import subprocess


def chat(messages, **settings):
    """`messages` are pairs of a role and a text."""
    listed = [{"role": role, "content": text} for role, text in messages]
    return {"messages": listed, "tools": ["some"], **settings}


def bash(command: str) -> str:
    """Run a shell command."""
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout
