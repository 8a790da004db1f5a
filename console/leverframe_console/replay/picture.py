"""The status that a kernel would have reported, worked out from records alone.

What only a manifest says, such as a risk label or a time limit, is in no record. Those fields get
fillers, which a replay's panels do not show.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from leverframe.core import status
from leverframe.core.phases import PHASES
from leverframe.core.records import FAILURES, HookRun
from leverframe.core.report import describe_switch
from leverframe.core.session import COUNTED, Session
from leverframe.core.switches import Mode, Target
from leverframe_console.feed import is_call
from leverframe_console.replay.past import Past

_COUNTS_AS_FAILURE = FAILURES - {"breaker-open", "not-loaded", "over-budget"}


@dataclass(slots=True)
class _Seen:
    """A hook in one phase, as of its latest run."""

    run: HookRun
    record: int
    observes: bool


def picture(
    saved: Session, past: Past, window: Sequence[Any], events: Mapping[str, Any]
) -> status.Status:
    """`window` is the latest records up to that point, and `saved` the session as it ended.

    `events` has what each waiting request is about.
    """
    # A held call's decision has the time of its arrival, so the last record's is not the latest.
    now = max((record["time"] for record in window), default=saved.started)
    runs = [(record, run) for record in window for run in _runs(record)]
    latest = {(run["plugin"], run["phase"], run["hook"]): (record, run) for record, run in runs}
    seen = {
        Target(*key): _Seen(run, record["id"], "run" in record)
        for key, (record, run) in latest.items()
    }
    board = past.switches.view(now, saved.id, saved.started)
    switched = [record for record in window if "switch" in record]

    def mode(target: Target) -> Mode:
        """As it last ran, which also shows locks and defaults, unless a switch came after that."""
        for record in switched:
            covers = Target(**record["switch"]["target"]).contains(target)
            if covers and record["id"] > seen[target].record:
                return board.mode_of(target)
        run = seen[target].run
        return "off" if run["status"] == "off" else "shadow" if run.get("shadow") else "on"

    hooks = [_hook(each, mode(target), order) for order, (target, each) in enumerate(seen.items())]
    versions = {hook.partition("/")[0]: "" for hook in past.lineup}
    versions |= {each.run["plugin"]: each.run["version"] for each in seen.values()}
    requests = [
        _request(saved, each, events[id])
        for id, each in past.waiting.items()
        if each["expires"] >= now
    ]
    return status.Status(
        pid=0,
        started=saved.started,
        now=now,
        journal_error="",
        unread="",
        last_record=past.id,
        sessions=[_session(saved, past, window, [events[each["id"]] for each in requests])],
        phases=[
            status.PhaseStatus(
                name=name,
                mode=board.mode_of(Target(phase=name)),
                hooks=sum(hook["phase"] == name for hook in hooks),
                hosts=[saved.host] if past.phases[name] else [],
            )
            for name in PHASES
        ],
        plugins=[_plugin(name, versions[name], hooks, past) for name in sorted(versions)],
        breakers=_breakers(past, runs),
        switches=[describe_switch(each) for each in board.switches],
        unprotected=[],
        approvals=requests,
        grants=list(past.grants.values()),
        alerts=list(past.alerts.values()),
    )


def _runs(record: Any) -> Iterable[HookRun]:
    return [record["run"]] if "run" in record else record.get("hooks", ())


def _session(
    saved: Session, past: Past, window: Sequence[Any], held: Sequence[Any]
) -> status.SessionStatus:
    session = Session(saved.id, saved.host, saved.project, saved.started, saved.started, "running")
    for record in window:
        session.note_badges(_runs(record), str)
        if record["kind"] == "decision":
            session.seen = max(session.seen, record["time"])
            for phase in record["phases"]:
                session.enter(phase)
            if is_call(record) and record["call"]:
                session.tool = record["call"]["name"]
    counts: dict[str, Any] = {"prompts": past.phases["prompt.submit"], "tool_calls": 0, "turns": 0}
    for phase, counter in COUNTED.items():
        counts[counter] += past.phases[phase]
    # A call is counted when it arrives, and its decision is written only once it is answered.
    calls = [event["name"] for event in held if "args" in event]
    counts["tool_calls"] += len(calls)
    state: status.SessionState = session.activity
    if state != "ended" and (held or past.aborted_by or past.paused):
        state = "waiting" if held else "aborted" if past.aborted_by else "paused"
    return status.SessionStatus(
        id=saved.id,
        host=saved.host,
        project=saved.project,
        branch=saved.branch,
        state=state,
        tool=calls[-1] if calls else session.tool,
        phase=session.phase,
        events=past.events + len(held),
        refused=past.refused,
        usage=asdict(saved.usage) | counts,
        started=saved.started,
        seen=session.seen,
        fault=past.fault,
        hints=saved.hints,
        badges=session.badges,
    )


def _hook(seen: _Seen, mode: Mode, order: int) -> status.HookStatus:
    return status.HookStatus(
        plugin=seen.run["plugin"],
        hook=seen.run["hook"],
        phase=seen.run["phase"],
        effect="observe" if seen.observes else "gate",
        mandatory=False,
        timeout_ms=0,
        mode=mode,
        on_failure="continue",
        order=order,
        why_before_next="",
    )


def _plugin(
    name: str, version: str, every: Sequence[status.HookStatus], past: Past
) -> status.PluginStatus:
    hooks = [hook for hook in every if hook["plugin"] == name]
    lined_up = {mode for hook, mode in past.lineup.items() if hook.startswith(f"{name}/")}
    modes = {hook["mode"] for hook in hooks} or lined_up
    return status.PluginStatus(
        name=name,
        version=version,
        description="",
        tier="user",
        folder="",
        mode=min(modes) if len(modes) == 1 else "partly",
        risk="low",
        risk_reasons=[],
        problem="",
        installed=False,
        hooks=hooks,
    )


def _breakers(past: Past, runs: Iterable[tuple[Any, HookRun]]) -> list[status.BreakerStatus]:
    """All sessions share a breaker, so its failures in a row are only those that this one saw."""
    lined_up = (hook.partition("/")[::2] for hook in past.lineup)
    breakers = {key: _breaker(*key, past.breakers.get(key)) for key in (*lined_up, *past.breakers)}
    for record, run in runs:
        if (key := (run["plugin"], run["hook"])) not in breakers:
            breakers[key] = _breaker(*key)
        breaker = breakers[key]
        if run["status"] == "ok":
            breaker["failures"] = 0
            # Reloading a plugin closes its breakers, and leaves no record of that.
            if key in past.breakers and past.breakers[key]["id"] < record["id"]:
                breaker["state"] = "closed"
        elif run["status"] in _COUNTS_AS_FAILURE:
            breaker["failures"] += 1
            breaker["last_error"] = run.get("reason", "")
    return [breakers[key] for key in sorted(breakers)]


def _breaker(plugin: str, hook: str, change: Any = None) -> status.BreakerStatus:
    return status.BreakerStatus(
        plugin=plugin,
        hook=hook,
        state=change["state"] if change else "closed",
        failures=0,
        threshold=0,
        retry_in_s=None,
        meanwhile="continue",
        last_error=change["text"].partition(": ")[2] if change else "",
    )


def _request(session: Session, record: Any, event: Any) -> status.ApprovalStatus:
    return status.ApprovalStatus(
        id=str(record["id"]),
        host=session.host,
        session=session.id,
        agent="",
        call=event.get("call", event).get("id", ""),
        subject=record["subject"],
        asks=record["asks"],
        expires=record["expires"],
    )
