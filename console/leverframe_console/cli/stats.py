"""`stats`: the scorecards. It reads the journal itself, so it needs no kernel."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from leverframe.analysis.scorecards.cards import Filter, Scorecards, scorecards
from leverframe.analysis.scorecards.endings import Endings
from leverframe.client.home import Home
from leverframe.journal.reader import Reader
from leverframe_console import scores
from leverframe_console.cli.output import say, say_json, say_table
from leverframe_console.cli.progress import progress


def stats(home: Home, arguments: Namespace) -> None:
    with Reader.opened(home) as reader:
        session = arguments.session and reader.find_session(arguments.session)
    owner, _, hook = arguments.hook.rpartition("/")
    plugin = arguments.plugin or owner
    wanted = Filter(plugin, hook, arguments.host, session, arguments.since, arguments.imported)
    with progress("Counting the journal") as report:
        cards = scorecards(home, wanted, report)
    if arguments.json:
        say_json(cards)
        return
    never = " They are imported, so none of this was enforced." * wanted.imported
    say(f"{scores.summary(cards)}.{never}")
    if not cards["hooks"]:
        say("No hook matches." if cards["decisions"] else _why_empty(wanted))
        return
    for title, figures in scores.SECTIONS.items():
        _section(title, _figures(cards, figures))
    if cards["sessions"]["sessions"]:
        _section(
            "How sessions ended", scores.endings_table([*_groups(cards, bool(plugin or hook))])
        )
    if cards["arms"]:
        _section("By A/B arm", scores.endings_table([*scores.arms(cards["arms"])]))


def _why_empty(wanted: Filter) -> str:
    if wanted == Filter():
        return (
            "Scorecards fill as agents work. Start one with `leverframe run claude`.\n"
            "Imported sessions count only with --imported."
        )
    return "Nothing in the journal matches."


def _section(title: str, table: Sequence[Sequence[str]]) -> None:
    if len(table) > 1:
        say(f"\n{title}")
        say_table(table, indent="  ")


def _figures(cards: Scorecards, titles: Sequence[str]) -> list[list[str]]:
    """Only the hooks and rules that have one of these figures."""
    rows = (
        [scores.name(card), *(scores.FIGURES[title](card, hook) for title in titles)]
        for card, hook in scores.rows(cards)
    )
    return scores.aligned([["", *titles], *(r for r in rows if set(r[1:]) != {scores.NOTHING})])


def _groups(cards: Scorecards, in_full: bool) -> Iterator[tuple[str, Endings]]:
    """Unless some hooks are asked for, a group that is every session would only repeat that row."""
    yield "all", cards["sessions"]
    for card, hook in scores.rows(cards):
        for label, group in scores.groups(card):
            is_own = card is hook or group is card["sessions"]["acted"]
            if is_own if in_full else card is hook and group != cards["sessions"]:
                yield (
                    f"{scores.whole_name(card) if card is hook else scores.name(card)}, {label}",
                    group,
                )
