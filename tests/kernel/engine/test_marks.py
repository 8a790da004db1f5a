import math

import pytest

from leverframe.core.errors import LeverframeError
from leverframe.engine.mark_controls import MarkControls
from leverframe.journal import upkeep
from leverframe.journal.marks import saved_cases, saved_marks
from tests.support import payloads
from tests.support.keys import github_token
from tests.support.scoring import card, load_plugins, read


@pytest.fixture
async def marks(bench):
    await load_plugins(bench)
    return MarkControls(bench.kernel)


async def decided(bench, command, **fields):
    await bench.bash(command, **fields)
    return bench.last["id"]


async def test_marks_are_journalled_feed_the_scorecard_and_can_be_taken_off(bench, marks):
    alarm, miss, other = [await decided(bench, each) for each in ("wipe", "shred", "burn")]

    said = await marks.mark(alarm, "false-alarm", note="A scratch folder.")
    await marks.mark(miss, "miss")
    await marks.mark(miss, "miss", "gate")
    await marks.mark(other, "miss")

    assert said == f"Marked decision {alarm} as a false alarm of gate/judge: wipe."
    counts = card(bench, "gate/judge")["counts"]
    assert (counts["false_alarms"], counts["misses"], read(bench)["unclaimed_misses"]) == (1, 1, 1)
    assert card(bench, "gate/judge", "wipe")["counts"]["false_alarms"] == 1
    assert read(bench, since=bench.now + 1)["unclaimed_misses"] == 0

    await marks.unmark(alarm)
    assert card(bench, "gate/judge")["counts"]["false_alarms"] == 0
    actions = [(each["command"], each["decision"]) for each in bench.records("action")[-2:]]
    assert actions == [("mark", other), ("unmark", alarm)]
    assert [case.decision for case in saved_cases(bench.kernel.journal)] == [miss, other]


@pytest.mark.parametrize(
    ("command", "plugin", "blamed"),
    [
        ("deploy both", "", "doubter/doubt: doubt, gate/judge: deploy"),
        ("deploy both", "gate", "gate/judge: deploy"),
        ("loud both wipe", "", "gate/judge: wipe"),
        ("loud wipe", "gate/tidy", "gate/tidy: quiet"),
    ],
)
async def test_a_false_alarm_is_of_those_that_led_or_those_named(
    bench, marks, command, plugin, blamed
):
    said = await marks.mark(await decided(bench, command), "false-alarm", plugin)

    assert said.endswith(f" of {blamed}.")


async def test_a_false_alarm_in_shadow_and_a_miss_while_off_reach_the_right_cards(bench, marks):
    await bench.controls.switch("shadow", "gate")
    await marks.mark(await decided(bench, "wipe"), "false-alarm")
    await bench.controls.switch("off", "gate")
    await marks.mark(await decided(bench, "wipe"), "miss", "gate")

    assert card(bench, "gate/judge", shadow=True)["counts"]["false_alarms"] == 1
    assert card(bench, "gate/judge")["counts"]["misses"] == 1


@pytest.mark.parametrize(
    ("command", "mark", "plugin", "error"),
    [
        ("ls", "false-alarm", "", "No hook acted"),
        ("wipe", "false-alarm", "doubter", "doubter did nothing"),
        ("wipe", "miss", "", "gate stopped decision"),
        ("wipe", "miss", "gate", "gate did catch"),
        ("ls", "miss", "gaet", "gate"),
        ("ls", "miss", "/judge", "Name a plugin"),
    ],
)
async def test_a_mark_that_the_record_contradicts_is_refused(
    bench, marks, command, mark, plugin, error
):
    with pytest.raises(LeverframeError, match=error):
        await marks.mark(await decided(bench, command), mark, plugin)
    assert saved_marks(bench.kernel.journal) == []


async def test_only_a_decision_is_marked_and_only_a_mark_is_taken_off(bench, marks):
    await bench.controls.reload()
    action = bench.kernel.journal.last_id

    with pytest.raises(LeverframeError, match="is no decision"):
        await marks.mark(action, "miss")
    with pytest.raises(LeverframeError, match="has no record"):
        await marks.mark(action + 1, "miss")
    with pytest.raises(LeverframeError, match="has no mark"):
        await marks.unmark(action)


async def test_a_mark_and_its_case_outlive_retention_and_a_restart(bench, marks):
    await marks.mark(id := await decided(bench, "wipe"), "false-alarm")
    while upkeep.prune(bench.kernel.journal, math.inf, math.inf):
        pass
    await bench.restart()

    counts = card(bench, "gate/judge", "wipe")["counts"]
    assert (counts["fires"], counts["false_alarms"]) == (0, 1)
    assert [case.event["command"] for case in saved_cases(bench.kernel.journal)] == ["wipe"]
    await MarkControls(bench.kernel).unmark(id)
    assert read(bench)["hooks"] == []


async def test_a_journal_that_begins_again_keeps_its_marks_and_does_not_reuse_their_ids(
    bench, marks
):
    await marks.mark(id := await decided(bench, "wipe"), "false-alarm")
    bench.kernel.journal.db.execute("INSERT INTO state VALUES ('', '', 'broken', '{')")
    await bench.restart()

    assert [mark["decision"] for mark in saved_marks(bench.kernel.journal)] == [id]
    assert bench.records()[0]["id"] > id


async def test_no_secret_is_kept_with_a_mark(bench, marks):
    key = github_token()
    await marks.mark(await decided(bench, f"shred {key}"), "miss", note=f"It used {key}")

    assert key.encode() not in bench.on_disk()


async def test_a_huge_event_is_marked_without_a_case(bench, marks):
    arguments = {"file_path": "big.txt", "content": "word " * 100_000}
    await bench.send(payloads.tool_event("PreToolUse", "Write", arguments))

    assert "makes no test case" in await marks.mark(bench.last["id"], "miss")
    assert len(saved_marks(bench.kernel.journal)) == 1
    assert saved_cases(bench.kernel.journal) == []
