import pytest

from leverframe.core.errors import LeverframeError
from leverframe.journal import integrity, upkeep
from leverframe.journal.integrity import Check
from leverframe.journal.reader import Reader
from tests.support import payloads


@pytest.fixture
async def journal(bench, monkeypatch):
    """Eight records a second apart, each with an artifact, checked three at a time."""
    monkeypatch.setattr(integrity, "_STEP", 3)
    for letter in "abcdefgh":
        arguments = {"file_path": "a.txt", "content": letter * 40_000}
        await bench.send(payloads.tool_event("PreToolUse", "Write", arguments))
        bench.now += 1
    return bench.kernel.journal


@pytest.mark.parametrize(
    ("tampering", "message"),
    [
        ("DELETE FROM records WHERE id = 8", "Record 8 was removed from the journal."),
        ("DELETE FROM records", "Record 1 was removed from the journal, as were those up to 8."),
        ("DELETE FROM records WHERE id IN (4, 5, 7)", "Record 4 was removed .* up to 5"),
        ("UPDATE records SET body = x'ff00' WHERE id > 4", "Record 5 was changed"),
        ("UPDATE records SET time = 'noon' WHERE id = 2", "Record 2 was changed"),
        ("UPDATE records SET hash = 'x' WHERE id = 8", "Record 8 was changed"),
        ("UPDATE records SET id = 0 WHERE id = 8", "Record 0 is outside the chain"),
        ("UPDATE anchor SET (id, hash) = (SELECT 2, hash FROM records WHERE id = 2)", "outside"),
        ("DELETE FROM anchor", "checkpoint .* was removed"),
        ("DELETE FROM head", "note of its last record was removed"),
    ],
)
async def test_the_first_bad_record_is_named(journal, tampering, message):
    journal.db.execute(tampering)

    with pytest.raises(LeverframeError, match=message):
        journal.verify()


async def test_a_last_record_with_a_fitting_new_hash_is_named(journal):
    query = "SELECT hash, id, time, kind, session, body, detail FROM records WHERE id >= 7"
    (previous, *_), (_, id, time, *texts) = journal.db.execute(query)
    forged = integrity.link(previous, id, time + 1, *texts)
    journal.db.execute("UPDATE records SET time = ?, hash = ? WHERE id = 8", (time + 1, forged))

    with pytest.raises(LeverframeError, match=r"Record 8, .* new hash"):
        journal.verify()


async def test_a_missing_artifact_is_named_before_a_later_edit(journal):
    journal.artifacts.path(journal.record(4)["artifacts"][0]).unlink()
    journal.db.execute("UPDATE records SET session = 'x' WHERE id = 5")

    with pytest.raises(LeverframeError, match="artifact of record 4"):
        journal.verify()


async def test_a_kernel_that_writes_and_prunes_meanwhile_causes_no_false_alarm(bench, journal):
    with Reader.opened(bench.home) as reader:
        steps = Check(reader.db, reader.artifacts).steps()
        assert next(steps) == (3, 8)
        await bench.bash()
        upkeep.prune(journal, bench.now - 3, 1e9)

        assert list(steps) == [(6, 6)]


async def test_files_that_retention_removes_in_the_middle_of_a_step_are_not_missed(
    bench, journal, monkeypatch
):
    def link(*fields, real=integrity.link):
        upkeep.prune(journal, bench.now - 3, 1e9)
        return real(*fields)

    monkeypatch.setattr(integrity, "link", link)
    with Reader.opened(bench.home) as reader:
        assert reader.verify() == 6


async def test_a_journal_that_retention_has_emptied_verifies(bench, journal):
    upkeep.prune(journal, bench.now, 1e9)

    assert journal.verify() == 0
