import pytest

from leverframe.core.ids import short_id
from leverframe.core.query import Query

NEIGHBOURS = {
    "random": ("3f2a9c1e-5b7d-4e21-9a44-0c1d2e3f4a5b", "b81d07aa-5b7d-4e21-9a44-0c1d2e3f4a5b"),
    "uuid 7": ("01a2e1f1-2b7d-7e21-9a44-0c1d2e3f4a5b", "01a2e1f1-2b9a-7c03-8f10-77e5a9d0c3b2"),
    "opencode": ("ses_d1e0d8908ffeSR88OaUk0TlYfv", "ses_d1e0d7f31ffe2kQp9ZxWm4HbNc"),
}


@pytest.mark.parametrize("ids", NEIGHBOURS.values(), ids=NEIGHBOURS)
async def test_sessions_that_start_together_are_told_apart_by_what_is_shown(bench, ids):
    for id in ids:
        await bench.send({"hook_event_name": "SessionStart", "session_id": id, "cwd": "/"})
    bench.kernel.journal.flush()

    for id in ids:
        shown = short_id(id)[:4]
        assert bench.kernel.journal.find_session(shown) == id
        assert bench.kernel.journal.find_session(id[:-1]) == id
        query = Query.parse(f"session:{shown}")
        assert [each for each in ids if query.matches({"session": each})] == [id]
