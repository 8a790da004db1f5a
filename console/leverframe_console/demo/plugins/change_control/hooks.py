from leverframe import Completion, Context, ToolCall, Verdict, ask, inject


def hold_changes(call: ToolCall, ctx: Context) -> Verdict | None:
    if "production" in call.command.split():
        return ask("This changes the production database.", rule="production", risk="high")
    if any("/.github/workflows/" in path for path in call.paths):
        return ask("This changes what CI checks before a release.", rule="workflows")
    return None


def require_tests(_: Completion, ctx: Context) -> Verdict | None:
    for call in reversed(ctx.history):
        if call.kind == "shell" and "test" in call.subject:
            return None
        if call.kind == "edit" and not call.refused:
            return inject("Files changed after the last test run. Run the tests.", rule="untested")
    return None
