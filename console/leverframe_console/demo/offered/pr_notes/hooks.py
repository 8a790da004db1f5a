from leverframe import Completion, Context, Verdict, inject


def remind(_: Completion, ctx: Context) -> Verdict:
    template = ctx.facts.stat(f"{ctx.project}/.github/pull_request_template.md")
    form = "the pull request template" if template else "three lines"
    return inject(f"Sum up your changes in {form}.", rule="summary", once="summary")
