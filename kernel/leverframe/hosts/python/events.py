"""What a Python agent reports, and what it can do about each answer. An event is its phase."""

from collections.abc import Mapping

from leverframe.core.phases import PHASES
from leverframe.core.sequence import phases_raised
from leverframe.hosts.profile import HostEvent, Profile, can

HOST = "python"
WIRE_VERSION = 1
"""An agent's environment may hold another Leverframe than the kernel's."""

_RESULT = can("contribute", "inject", "modify", "abort")
_GATE = can("deny", "abort")
_DECIDING = (
    HostEvent("session.start", can("contribute"), starts_kernel=True),
    HostEvent("prompt.submit", _GATE | can("contribute", "inject"), "blocks", starts_kernel=True),
    HostEvent("prompt.expand", _GATE | can("contribute"), "blocks"),
    HostEvent("model.request.before", _RESULT, "blocks"),
    # What is injected here waits for the next step, where a forced turn counts towards the cap.
    HostEvent("model.response.after", can("contribute", "abort")),
    HostEvent("tool.call.before", _GATE | _RESULT | can("skip"), "blocks"),
    HostEvent("permission.request", _GATE | can("approve"), "blocks"),
    HostEvent("tool.execute.after", _RESULT, "blocks"),
    HostEvent("tool.failure", _RESULT, "blocks"),
    HostEvent("tool.batch.after", can("contribute", "inject", "abort")),
    HostEvent("context.compact.before", can("contribute", "modify", "skip", "abort"), "blocks"),
    HostEvent("context.compact.after", can("contribute", "abort")),
    HostEvent("subagent.start", can("contribute")),
    HostEvent("subagent.stop", can("inject", "abort")),
    HostEvent("teammate.idle", can("inject", "abort")),
    HostEvent("run.complete.before", can("inject", "abort")),
    HostEvent("task.created", _GATE, "blocks"),
    HostEvent("task.completed", _GATE, "blocks"),
    HostEvent("config.change", _GATE, "blocks"),
)
EVENTS: Mapping[str, HostEvent] = {event.phase: event for event in _DECIDING} | {
    name: HostEvent(name) for name, phase in PHASES.items() if not phase.deciding
}
RAISED_BY: Mapping[str, str] = {
    raised: name for name in EVENTS for raised in phases_raised(name) if raised not in EVENTS
}
"""The phases that have no event of their own."""

PROFILE = Profile(
    title="Python, your own loop",
    version="3.11",
    events=EVENTS,
    blind_spots=(
        "Hooks see what the loop reports. What a tool does inside, and any call that bypasses the "
        "session, is not seen.",
        "A tool of kind `other`, such as `drop_customer(id)`, is not judged by `shell-gate`. "
        "Nor is the default value of an argument that the model left out.",
        "Hooks see an exception's message. What your own handler takes from its other attributes "
        "is not redacted.",
        "Images and other binary results are shown to hooks by type and size, and not searched.",
    ),
)
