"""A plugin's review, as the command line prints it."""

import shutil
import textwrap

from leverframe.analysis.offer import Finding
from leverframe.plugins.review import Review
from leverframe_console.cli.output import say
from leverframe_console.escapes import visible

_MARKS = {"": "", "new": "+ NEW", "gone": "- GONE", "changed": "~ CHANGED"}
_OFFER = "Add --whatif to see what it would have done to your last calls. It then runs, confined."
_MOST_FILES = 40
_LABEL_WIDTH = 12


def print_review(review: Review, finding: Finding | None) -> None:
    say(visible(review.title))
    _heading(f"RISK: {review.risk.upper()}")
    for risk, reason in review.risk_reasons:
        _line(risk, f"It {reason}.")
    _heading("WHAT IT IS")
    _line("Source", review.source)
    _line("Digest", review.digest)
    _line("Signed by", review.signer)
    _line("Runs as", review.isolation)
    _heading("WHERE IT RUNS")
    for hook in review.hooks:
        mark = _MARKS[hook.change] or ("" if hook.enabled else "left out")
        _line(mark, f"{hook.phase}: {hook.hook} ({hook.effect})")
        _line("", hook.runs, indent=2)
        _line("", str(hook), indent=2)
    _heading("WHAT IT ASKS FOR")
    for row in review.permissions:
        _line(_MARKS[row.change], row.text + (row.reason and f' (its author says: "{row.reason}")'))
    _line("", review.withheld)
    for title, lines in (
        ("WHAT WILL NOT RUN", review.unsupported),
        ("NOTES", review.notes),
        ("AUTHOR'S DESCRIPTION (not checked)", [*filter(None, [review.description])]),
    ):
        if lines:
            _heading(title)
        for line in lines:
            _line("", line)
    _heading(f"FILES ({review.size})")
    rows = sorted(review.files, key=lambda row: not row.change)
    for file in rows[:_MOST_FILES]:
        _line(_MARKS[file.change], file.path)
    if len(rows) > _MOST_FILES:
        _line("", f"and {len(rows) - _MOST_FILES:,} more, which `plugin review --json` lists")
    if review.objections:
        _heading("IT CANNOT BE INSTALLED")
    else:
        _heading("ON YOUR HISTORY")
        for line in finding.sentences if finding else [_OFFER]:
            _line("", line)
        for line in finding.examples if finding else ():
            _line("", line, indent=2)
    for line in review.objections:
        _line("", line)
    say("")


def _heading(title: str) -> None:
    say(f"\n{title}")


def _line(label: str, text: str, indent: int = 0) -> None:
    """All that an author wrote stays on its own indented lines, so it cannot pass for ours."""
    wrapper = textwrap.TextWrapper(
        width=max(60, min(120, shutil.get_terminal_size((100, 24)).columns)),
        initial_indent=f"  {label}".ljust(_LABEL_WIDTH + indent),
        subsequent_indent=" " * (_LABEL_WIDTH + indent),
        break_long_words=False,
        break_on_hyphens=False,
    )
    for line in wrapper.wrap(visible(text)):
        say(line)
