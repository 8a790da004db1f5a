import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
UNGUARDED = re.compile(r"(?<!\\)(?<!\|\(\?!\))\)(?:[*+?]|\{[\d,]+\})\+")


def test_a_group_that_repeats_possessively_ends_in_a_branch_that_fails():
    """Python before 3.11.5, as in Debian 12, keeps the text of a last, failed round.

    A final `|(?!)` makes it go back. An atomic group would too, at 100 bytes of memory a round.
    """
    sources = (
        path for top in ("kernel", "plugins", "console") for path in (ROOT / top).rglob("*.py")
    )

    assert [path.name for path in sources if UNGUARDED.search(path.read_text())] == []
