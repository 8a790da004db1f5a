"""A fixed stretch of a kernel's life, for pictures that are the same every time."""

import asyncio
import copy
from dataclasses import asdict

from leverframe import Usage
from leverframe.core.query import Query

NOW = 1_800_000_000.0
CALL, RESULT = "tool.call.before", "tool.result.before"
MIGRATE = "./manage.py migrate billing 0042 --database production"


def _session(id, project, branch, state, tool, calls, refused, silent_s):
    usage = Usage(prompts=2, turns=calls, tool_calls=calls, input_tokens=calls * 4100, model="opus")
    return {
        "id": id,
        "host": "claude",
        "project": f"/home/dev/{project}",
        "branch": branch,
        "state": state,
        "tool": tool,
        "phase": CALL,
        "events": 3 * calls,
        "refused": refused,
        "usage": asdict(usage),
        "started": NOW - 900,
        "seen": NOW - silent_s,
        "fault": "",
        "hints": {},
        "badges": {},
    }


def _plugin(name, risk, effect, order, phase=CALL, mode="on", mandatory=False):
    hook = {"plugin": name, "hook": "run", "phase": phase, "effect": effect, "mode": mode}
    hook |= {"mandatory": mandatory, "timeout_ms": 1000, "order": order}
    hook |= {"on_failure": "deny" if mandatory else "continue", "why_before_next": "gates run last"}
    return {
        "name": name,
        "version": "1.0.0",
        "description": f"What {name} does.",
        "tier": "user",
        "folder": f"/home/dev/{name}",
        "mode": mode,
        "risk": risk,
        "problem": "",
        "risk_reasons": [(risk, "can refuse operations"), ("low", "sees tool calls")],
        "hooks": [hook],
    }


def _breaker(plugin, state="closed", failures=0, retry_in_s=None, error=""):
    return {
        "plugin": plugin,
        "hook": "run",
        "state": state,
        "failures": failures,
        "threshold": 5,
        "retry_in_s": retry_in_s,
        "meanwhile": "continue",
        "last_error": error,
    }


def _run(plugin, ms, verdict="continue", status="ok", phase=CALL, **more):
    return {
        "plugin": plugin,
        "hook": "run",
        "version": "1.0.0",
        "phase": phase,
        "status": status,
        "verdict": verdict,
        "duration_ms": ms,
        **more,
    }


def _decision(id, session, subject, *runs):
    runs = runs or (_run("tidy", 0.1), _run("fence", 0.2 * id))
    lead = max(runs, key=lambda run: ("continue", "modify", "deny").index(run["verdict"]))
    phase, verdict = lead["phase"], lead["verdict"]
    return {
        "id": id,
        "time": NOW - 60 + 5 * id,
        "kind": "decision",
        "session": session,
        "host": "claude",
        "agent": "",
        "call": {"id": "", "kind": "shell", "name": "Bash"},
        "phase": phase,
        "subject": subject,
        "verdict": verdict,
        "applied": verdict,
        "by": lead["plugin"] * (verdict != "continue"),
        "rule": lead.get("rule", ""),
        "risk": "high",
        "reason": lead.get("reason", ""),
        "note": "",
        "conflicts": [],
        "phases": {phase: sum(run["duration_ms"] for run in runs)},
        "hooks": list(runs),
    }


def _event(command):
    call = {"kind": "shell", "name": "Bash", "args": {"command": command}, "command": command}
    return call | {"paths": [], "cwd": "/home/dev/billing"}


_TIDIED = _run("tidy", 0.3, "modify", rule="quiet", reason="Less noise.", patched=["args.command"])
RECORDS = [
    _decision(1, "9f2c41d0", "rg -n SESSION_TTL src/"),
    _decision(2, "5be07a13", "pg_dump staging -t legacy_invoices"),
    _decision(3, "9f2c41d0", "pytest tests/auth -q", _TIDIED, _run("fence", 0.4)),
    _decision(4, "9f2c41d0", "pytest -q", _run("webhook", 1000, status="timeout", phase=RESULT)),
    _decision(5, "c7d9e224", "echo 日本語のドキュメント"),
    _decision(6, "5be07a13", "git status --short"),
    _decision(
        7,
        "9f2c41d0",
        "rm -rf build/ ~/",
        _TIDIED,
        _run("fence", 1.1, "deny", rule="delete-home", reason="This deletes the home folder."),
    ),
]
DETAILS = {
    7: {
        "event": _event("rm -rfv build/ ~/"),
        "changes": [{"by": "tidy/run", "field": "args.command", "value": "rm -rf build/ ~/"}],
    },
    8: {"event": _event(MIGRATE)},
}
STATUS = {
    "pid": 1,
    "started": NOW - 900,
    "now": NOW,
    "journal_error": "",
    "unread": "",
    "last_record": 8,
    "sessions": [
        _session("9f2c41d0", "shop", "fix/login", "running", "", 412, 3, 2),
        _session("5be07a13", "billing", "drop-legacy", "waiting", "Bash", 118, 0, 19),
        _session("c7d9e224", "handbook", "main", "paused", "", 55, 0, 95),
        _session("11aa90fe", "triage", "main", "ended", "", 19, 1, 7300),
    ],
    "phases": [
        {"name": name, "mode": "on", "hooks": hooks, "hosts": ["claude"]}
        for name, hooks in ((CALL, 3), (RESULT, 1), ("prompt.submit", 0))
    ],
    "plugins": [
        _plugin("fence", "medium", "gate", 2, mandatory=True),
        _plugin("tidy", "high", "transform", 1),
        _plugin("webhook", "critical", "transform", 1, RESULT),
        _plugin("audit", "low", "observe", 3, mode="off"),
    ],
    "breakers": [_breaker("fence"), _breaker("webhook", "open", 5, 18, "It timed out.")],
    "switches": [
        {
            "plugin": "audit",
            "phase": "",
            "hook": "",
            "mode": "off",
            "session": "",
            "until": None,
            "share": 1,
        }
    ],
    "approvals": [
        {
            "id": "8",
            "host": "claude",
            "session": "5be07a13",
            "agent": "",
            "subject": MIGRATE,
            "asks": [
                {"by": "fence", "rule": "prod", "risk": "high", "reason": "This is live data."}
            ],
            "expires": NOW + 281,
        }
    ],
    "unprotected": [],
    "grants": [],
    "alerts": [],
}


class Recording:
    """A source for the console that answers from the records above."""

    async def call(self, command, /, **arguments):
        match command:
            case "status":
                return copy.deepcopy(STATUS)
            case "latest":
                own = [each for each in RECORDS if arguments.get("session", "") in each["session"]]
                return own[-arguments["limit"] :]
            case "search":
                matches = Query.parse(arguments["query"]).matches
                return {"records": list(filter(matches, RECORDS[::-1])), "before": 0}
            case "detail":
                return DETAILS[arguments["id"]]

    async def follow(self, after):
        yield []
        await asyncio.Future()
