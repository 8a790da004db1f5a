from leverframe import deny


def check(call, ctx):
    if any(path.endswith(ctx.settings["suffixes"]) for path in call.paths):
        seen = ctx.store.count("refused") + 1
        ctx.store.set("refused", seen)
        return deny(f"Lock files are generated (refusal {seen}).", rule="generated")
    return None
