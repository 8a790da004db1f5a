import pytest

from leverframe.core.errors import BadRequestError
from leverframe.core.values import freeze
from leverframe.hosts.python.adapter import PythonAgents

CALL = {"kind": "shell", "name": "bash", "args": {"command": "ls"}, "command": "ls", "cwd": "/"}
SENT = {"version": 1, "session": "s", "cwd": "/", "phase": "tool.call.before", "event": CALL}


def decode(**changes):
    return PythonAgents().decode(freeze({**SENT, "can": ["deny", "ask"], **changes}), {})


def test_an_ask_is_never_left_to_the_agent():
    assert decode().can == {"deny"}


def test_events_are_read_only_at_every_depth():
    result = {"call": CALL, "text": "", "media": [{"type": "image/png"}]}
    (result,) = decode(phase="tool.batch.after", event={"results": [result]}).event.results

    for table in (result.call.args, result.media[0], result.extra):
        with pytest.raises(TypeError, match="read-only"):
            table["key"] = 1


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"version": 2}, "upgrade the older one"),
        ({"phase": "tool.result.before"}, "no phase"),
        ({"event": CALL | {"command": 5}}, "`command`"),
        ({"usage": {"context_tokens": "many"}}, "`usage"),
        ({"session": None}, "`session`"),
    ],
)
def test_what_cannot_be_judged_is_named(changes, problem):
    with pytest.raises(BadRequestError, match=problem):
        decode(**changes)
