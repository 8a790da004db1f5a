"""A plugin's review: what it can do, and its files."""

from leverframe.analysis.offer import Finding
from leverframe.plugins.review import Review
from leverframe_console import wording
from leverframe_console.pages.layout import Rows, field, heading, quoted
from leverframe_console.text import Part, wrapped

MARKS: dict[str, wording.Styled] = {
    "": ("", ""),
    "new": ("+ NEW ", "bold yellow"),
    "changed": ("~ CHANGED ", "bold yellow"),
    "gone": ("- GONE ", "dim"),
}


def verdict(review: Review, width: int) -> Rows:
    """What stays in sight however far the page is scrolled."""
    worst = f"  It {review.risk_reasons[0][1]}." if review.risk_reasons else ""
    yield from wrapped(width, ("RISK: ", "bold"), wording.RISKS[review.risk], _one_line(worst))


def summary(review: Review, tried: Finding | str, width: int) -> Rows:
    if isinstance(tried, Finding):
        headline, *rest = map(_one_line, tried.sentences)
        yield from field(width, "History", (headline, "bold"))
        for line in (*map(_one_line, tried.examples), *rest):
            yield from _item(width, line)
    else:
        yield from field(width, "History", _one_line(tried))
    for objection in review.objections:
        yield from wrapped(width, (objection, "bold red"), lead=("✗ ", "bold red"))
    yield from field(width, "Source", _one_line(review.source), (f"  {review.size}", "dim"))
    yield from field(width, "Digest", review.digest)
    yield from field(width, "Signed by", _one_line(review.signer))
    isolation = (review.isolation, "" if review.confined else "bold red")
    yield from field(width, "Runs as", isolation, (" None of it has run yet." * (not tried), "dim"))

    yield from heading("WHAT IT ASKS FOR")
    for row in review.permissions:
        reason = row.reason and f'  its author says: "{row.reason}"'
        yield from _item(width, MARKS[row.change], row.text, (_one_line(reason), "dim"))
    if review.withheld:
        yield from _item(width, (review.withheld, "dim"))

    yield from heading("WHERE IT RUNS")
    for hook in review.hooks:
        mark = MARKS[hook.change] if hook.enabled or hook.change else ("left out ", "dim")
        yield from _item(width, mark, (hook.phase, "cyan"), f"  {hook.hook} ({hook.effect})")
        for text, style in ((hook.runs, ""), (str(hook), "dim")):
            if text:
                yield from wrapped(width, (_one_line(text), style), lead="    ")

    yield from heading("WHY THIS RISK")
    for risk, reason in review.risk_reasons:
        word, style = wording.RISKS[risk]
        yield from wrapped(width, _one_line(f"It {reason}."), lead=(f"  {word:9}", style))
    for title, lines in (("WHAT WILL NOT RUN", review.unsupported), ("NOTES", review.notes)):
        if lines:
            yield from heading(title)
        for line in lines:
            yield from _item(width, _one_line(line))
    if review.description:
        yield from heading("AUTHOR'S DESCRIPTION", "not checked")
        yield from quoted(width, review.description)


def files(review: Review, width: int) -> Rows:
    yield from wrapped(width, (review.size, "dim"))
    for row in sorted(review.files, key=lambda row: not row.change):
        size = "" if row.change == "gone" else f"  {row.size:,} bytes"
        yield from _item(width, MARKS[row.change], row.path, (size, "dim"))


def _item(width: int, *parts: Part) -> Rows:
    return wrapped(width, *parts, lead="  ", hang="    ")


def _one_line(text: str) -> str:
    """An author's line break must not start a line that looks like ours."""
    return text.replace("\n", "\\n")
