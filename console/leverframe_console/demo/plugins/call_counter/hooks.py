from leverframe import Context, ToolCall, Verdict, annotate


def count(call: ToolCall, ctx: Context) -> Verdict:
    return annotate(**{f"{call.kind} calls": ctx.store.add(call.kind)})
