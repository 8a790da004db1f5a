import re

from leverframe import Context, ToolCall, Verdict, modify, skip


def rewrite(call: ToolCall, ctx: Context) -> Verdict | None:
    if call.command == "npm install":
        return modify("Installs follow the lock file.", rule="lock-file", command="npm ci")
    if call.command.startswith("pytest ") and "-q" not in call.command.split():
        return modify(
            "Test output is kept short.", rule="quiet-tests", command=f"{call.command} -q"
        )
    return None


def skip_sleeps(call: ToolCall, ctx: Context) -> Verdict | None:
    if re.match(r"sleep \d{3}", call.command):
        return skip("Poll for what you are waiting for instead.", rule="long-sleep")
    return None
