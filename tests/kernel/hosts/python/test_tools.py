import pytest

from leverframe.core.errors import BadRequestError
from leverframe.hosts.python.tools import Tool, shape_of


def neutral(name, args, declared=None):
    shape = shape_of(name, args, declared)
    shape.require_target(call := shape.call(name, args, "/work"))
    return call


@pytest.mark.parametrize(
    ("name", "args", "command"),
    [
        ("bash", {"command": "ls", "timeout": 5}, "ls"),
        ("do_it", {"cmd": "ls", "path": "."}, "ls"),
        ("runTerminalCmd", {"commandLine": "ls"}, "ls"),
        ("terminal", {"commands": ["cd a", "ls"]}, "cd a\nls"),
        ("exec", {"argv": ["rm", "-r", "my files"]}, "rm -r 'my files'"),
        ("run_bash_script", {"script": "ls"}, "ls"),
        ("shell", {"anything": "ls"}, "ls"),
        ("run_command", {"line": "ls"}, "ls"),
        ("bash", {"command": "ls", "cleanup_command": "rm x"}, "ls\nrm x"),
        ("mcp__box__exec", {"command": "ls"}, "ls"),
        ("run", {"request": {"command": "ls"}}, "ls"),
        ("bash", {"restart": True}, ""),
        ("run_command", {"command": "rm", "args": ["-r", "a b"]}, "rm -r 'a b'"),
        ("spawn", {"program": "rm", "arguments": "-r a"}, "rm -r a"),
        ("kubectl", {"args": "get pods"}, "kubectl get pods"),
        ("run_git_command", {"args": ["commit", "-m", "a b"]}, "git commit -m 'a b'"),
        ("git", {"subcommand": "push", "args": ["-f"]}, "git push -f"),
        ("aws_cli", {"command": "aws s3 ls"}, "aws s3 ls"),
        ("docker_exec", {"container": "a", "command": "rm b"}, "rm b"),
        ("run_python", {"code": "print(1)"}, "python -c 'print(1)'"),
        ("Python_REPL", {"query": "1"}, "python -c 1"),
        ("python_repl", {"__arg1": "1"}, "python -c 1"),
        ("python_repl", {"command": "1"}, "python -c 1"),
        ("run_python", {"command": "python a.py"}, "python a.py"),
        ("code_interpreter", {"code": "1"}, "python -c 1"),
        ("run_code", {"language": "JavaScript", "code": "1"}, "node -e 1"),
        ("run_code", {"language": "bash", "code": "ls"}, "ls"),
        ("run_bash", {"code": "ls"}, "ls"),
        ("execute_sql", {"query": "select 1"}, "psql -c 'select 1'"),
        ("run_query", {"query": "vacuum"}, "psql -c vacuum"),
        ("mcp__warehouse__ask", {"sql": "vacuum"}, "psql -c vacuum"),
    ],
)
def test_shell_text_is_found(name, args, command):
    call = neutral(name, args)

    assert (call.kind, call.command) == ("shell", command)


@pytest.mark.parametrize(
    ("name", "args", "kind", "paths"),
    [
        ("read_file", {"path": "a"}, "read", ["/work/a"]),
        ("read_file", {"name": "a"}, "read", ["/work/a"]),
        ("summarise", {"filePath": "/a"}, "read", ["/a"]),
        ("read_many", {"paths": ["a", "../b"]}, "read", ["/work/a", "/b"]),
        ("write_file", {"filename": "a", "content": ""}, "write", ["/work/a"]),
        ("store", {"path": "a", "text": ""}, "write", ["/work/a"]),
        ("move_file", {"src": "a", "dst": "b"}, "write", ["/work/a", "/work/b"]),
        ("fix", {"file": "a", "old_text": "", "new_text": ""}, "edit", ["/work/a"]),
        ("str_replace_editor", {"command": "view", "path": "a"}, "read", ["/work/a"]),
        ("str_replace_editor", {"command": "insert", "path": "a"}, "edit", ["/work/a"]),
        ("apply_patch", {"input": "*** Delete File: a"}, "edit", ["/work/a"]),
        ("grep", {"pattern": "x"}, "search", ["/work"]),
        ("list_directory", {"directory": "a"}, "search", ["/work/a"]),
        ("get_page", {"url": "https://example.com"}, "fetch", []),
        ("send_email", {"to": "a", "body": "b"}, "fetch", []),
        ("mcp__tracker__list", {}, "mcp", []),
        ("move_file", {"dst": "b", "src": "a"}, "write", ["/work/a", "/work/b"]),
        ("send_email", {"attachments": ["a", "b" * 5000]}, "fetch", ["/work/a"]),
        ("lint_python", {"code": "1"}, "other", []),
        ("execute_trade", {"code": "ACME"}, "other", []),
        ("query_docs", {"query": "drop table"}, "other", []),
        ("get_weather", {"city": "Oslo"}, "other", []),
        ("translate", {"source": "en", "target": "fr"}, "other", []),
    ],
)
def test_other_kinds_and_their_paths_are_found(name, args, kind, paths):
    call = neutral(name, args)

    assert (call.kind, list(call.paths)) == (kind, paths)


def test_a_command_runs_in_its_folder():
    assert neutral("bash", {"command": "ls", "cwd": "sub"}).cwd == "/work/sub"


def test_a_declaration_wins():
    assert neutral("sql", {"command": "select"}, Tool("other")).kind == "other"
    assert neutral("go", {"a": "x", "b": "ls"}, Tool("shell", command="b")).command == "ls"
    assert neutral("go", {"a": "x"}, Tool("write", paths=("a",))).paths == ("/work/x",)


def test_a_shell_call_whose_command_is_unclear_cannot_be_judged():
    with pytest.raises(BadRequestError, match="Declare it"):
        neutral("shell", {"a": "x", "b": "ls"})
