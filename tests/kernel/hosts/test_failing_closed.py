"""Codex and Gemini CLI run the tool when a hook goes wrong, unless its entry sees to that."""

import contextlib
import itertools
import socket
import threading

import pytest

from leverframe.client import launch

_GATES = (b"/PreToolUse ", b"/BeforeTool ")


def response(body):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


@pytest.fixture(params=["codex", "gemini"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def break_kernel(home):
    """Put a server in its place that gives calls these answers, and passes all else."""

    def serve(answers):
        with contextlib.suppress(OSError):
            while True:
                link = listener.accept()[0]
                # A client that queued behind an unanswered call may have left by now.
                with contextlib.suppress(OSError), link, link.makefile("rb") as request:
                    reply(link, request, answers)

    def reply(link, request, answers):
        head = list(itertools.takewhile(bytes.strip, request))
        if not head or head[0].startswith(b"GET"):
            return
        request.read(int(head[1].partition(b":")[2]))
        is_call = any(gate in head[0] for gate in _GATES)
        if (answer := next(answers) if is_call else response(b"{}")) is None:
            request.read()
        else:
            link.sendall(answer)

    def replace(*answers):
        """`None` is no answer."""
        launch.stop(home)
        home.hook_socket.unlink(missing_ok=True)
        with contextlib.chdir(home.state):
            listener.bind(home.hook_socket.name)
        listener.listen()
        threading.Thread(target=serve, args=(iter(answers),), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as listener:
        yield replace
        listener.shutdown(socket.SHUT_RDWR)


def test_no_tool_runs_on_a_wrong_answer_or_on_none(host, break_kernel):
    wrong = (b"nonsense", response(b"nonsense"), response(b'{"cut": '), response(b"{}")[:-1], None)

    def first():
        break_kernel(*wrong, response(b"{}"))
        return host.shell("touch made-0")

    host.supervise()
    later = (host.shell(f"touch made-{number}") for number in range(1, len(wrong)))
    host.play(first, *later, host.shell("touch made-last"))

    assert [path.name for path in host.project.glob("made-*")] == ["made-last"]


def test_no_tool_runs_when_codex_gives_up_first(codex, break_kernel):
    def first():
        break_kernel(None, response(b"{}"))
        return codex.shell("touch made-first")

    codex.leverframe("connect", "codex")
    hooks = codex.config.with_name("hooks.json")
    hooks.write_text(hooks.read_text().replace('"timeout": 900', '"timeout": 8'))
    codex.play(first, codex.shell("touch made-last"), flags=["--dangerously-bypass-hook-trust"])

    assert [path.name for path in codex.project.glob("made-*")] == ["made-last"]
