"""The first start: finding the installed hosts and connecting them."""

from typing import TYPE_CHECKING

from leverframe.client import launch
from leverframe.core.errors import LeverframeError
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.choice import Choice
from leverframe_console.source import on_thread

if TYPE_CHECKING:
    from leverframe.hosts.connector import Connector


async def welcome(desk: Desk) -> None:
    """Offer to connect, unless a host is connected already."""
    hosts = await on_thread(_survey)
    if not any(connected for _, connected in hosts) and desk.app.screen is desk.board:
        await connect(desk)


async def connect(desk: Desk) -> None:
    if desk.view.demo:
        raise LeverframeError("The demo connects no real host. Quit, and run `leverframe`.")
    hosts = await on_thread(_survey)
    options: list[tuple[str, tuple[Connector | None, bool] | None]] = [
        ("See the demo: scripted agents, in a throwaway folder", (None, False))
    ]
    for host in (host for host, connected in hosts if not connected):
        options.append((f"Connect {host.title}, enforcing", (host, False)))
        options.append((f"Connect {host.title} in shadow: record, but stop nothing", (host, True)))
    found = [f"{host.title}{' (connected)' * connected}" for host, connected in hosts]
    text = (
        f"Found: {', '.join(found)}. Connecting adds hooks to a host's settings, and "
        "`leverframe disconnect` takes them out again. Shadow holds for every host."
        if hosts
        else "No agent program is on the PATH. A Python agent shows here once it calls `attach()`."
    )
    choice = Choice(desk.view, "Welcome to Leverframe", text, [*options, ("Not now", None)])
    match await desk.ask(choice):
        case (None, _):
            desk.app.exit(result=True)
        case (chosen, shadow) if chosen:
            await _connect(desk, chosen, shadow)


async def start_kernel(desk: Desk) -> None:
    pid = await on_thread(lambda: launch.start(desk.home))
    await desk.tracker.refresh()
    desk.tell(f"The kernel is running as process {pid}.")


async def _connect(desk: Desk, host: "Connector", shadow: bool) -> None:
    # Sessions that are already open take up the hooks at once, so shadow must come first.
    if shadow:
        await desk.send("switch", mode="shadow", confirmed=True)
    try:
        findings = await on_thread(lambda: list(host.connect(desk.home)))
    except (LeverframeError, OSError):
        if shadow:
            await desk.send("undo")
        raise
    for finding in findings:
        text = f"{finding.subject}: {finding.text}"
        desk.tell(text, "information" if finding.result == "ok" else "warning")


def _survey() -> list[tuple["Connector", bool]]:
    """The installed hosts, each with whether it is connected."""
    from leverframe.hosts.connector import connection
    from leverframe.hosts.known import CONNECTORS

    return [(host, bool(connection(host))) for host in CONNECTORS.values() if host.is_installed()]


ACTIONS: Actions = {"app.connect": connect, "app.start": start_kernel}
