from leverframe_console import timings
from leverframe_console.timings import Timings


def decision(ms, session="s1", **by_plugin):
    hooks = [
        {"plugin": plugin, "phase": "p", "status": "ok", "duration_ms": spent}
        for plugin, spent in by_plugin.items()
    ]
    return {"session": session, "phases": {"p": ms}, "hooks": hooks}


def test_percentiles_are_by_nearest_rank_and_the_trend_follows_time():
    found = Timings()
    for ms in range(1, 201):
        found.add(decision(ms))
    summary = found.of()["p"].summary

    assert (summary.p50_ms, summary.p99_ms) == (100, 198)
    assert list(summary.trend) == sorted(summary.trend)
    assert summary.trend[0] + summary.trend[-1] == "▁▇"


def test_the_slowest_plugin_is_the_one_that_costs_most_in_all():
    found = Timings()
    found.add(decision(9, steady=4, spiky=5))
    assert found.of()["p"].summary.plugins[0] == ("spiky", 5)

    found.add(decision(4, steady=4))
    assert found.of()["p"].summary.plugins == [("steady", 4), ("spiky", 2.5)]


def test_old_events_leave_the_percentiles_but_stay_in_the_count():
    found = Timings()
    for ms in [1000] * 50 + [1] * timings.WINDOW:
        found.add(decision(ms))

    assert found.of()["p"].count == timings.WINDOW + 50
    assert found.of()["p"].summary.p99_ms == 1


def test_only_the_latest_sessions_are_kept_apart():
    found = Timings()
    for number in range(timings.MAX_SESSIONS + 1):
        found.add(decision(1, f"s{number}"))

    assert found.of("s0") == {}
    assert found.of("s1")["p"].count == 1
