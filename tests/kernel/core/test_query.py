import pytest

from leverframe import deny
from leverframe.core.query import Query
from leverframe.journal import reader
from tests.support.bench import hook

COMMANDS = ['echo "100%_done"', "curl https://example.com", "make ÉTÉ 日本語", "make test"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MAKE", [2, 3]),
        ("make -test", [2]),
        ('"make test"', [3]),
        ("make --jobs", []),
        ("été 日本", [2]),
        ('%_done"', [0]),
        ("https://example", [1]),
        ("verdict:deny", [1]),
        ("session:s0,S3", [0, 3]),
        ("-session:s0,s1,", [2, 3]),
        ("make,curl", []),
        ("plugin:net rule:no-", [1]),
        ("kind:decision -verdict:deny session:s2", [2]),
        ("phase:tool.call tool:shell", [0, 1, 2, 3]),
        ("' OR 1=1 --", []),
    ],
)
async def test_a_filter_finds_the_same_records_live_and_in_the_journal(
    bench, monkeypatch, text, expected
):
    await bench.plugin(
        "net",
        hook(lambda call, ctx: deny("No.", rule="no-web") if "curl" in call.command else None),
    )
    for index, command in enumerate(COMMANDS):
        await bench.bash(command, session=f"s{index}")
    monkeypatch.setattr(reader, "_SEARCH_SPAN", 3)
    found = await bench.controls.search(text, limit=1)
    records = found["records"]
    while found["before"]:
        found = await bench.controls.search(text, found["before"], limit=1)
        records += found["records"]

    assert [record["subject"] for record in reversed(records)] == [COMMANDS[n] for n in expected]
    assert list(filter(Query.parse(text).matches, bench.records("decision"))) == records[::-1]
