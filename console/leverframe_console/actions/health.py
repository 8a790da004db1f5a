"""Breakers and alerts."""

from functools import partial

from leverframe.core.status import Alert, BreakerStatus
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.reader import Reader
from leverframe_console.pages import summaries


async def operate(action: str, deed: str, desk: Desk, breaker: BreakerStatus) -> None:
    hook = {"plugin": breaker["plugin"], "hook": breaker["hook"]}
    await desk.send_confirmed(deed, "breaker", action=action, **hook)


async def show_breaker(desk: Desk, breaker: BreakerStatus) -> None:
    title = f"Breaker {breaker['plugin']}/{breaker['hook']}"
    await desk.ask(Reader(desk.view, title, partial(summaries.breaker, breaker), breaker))


async def show_alert(desk: Desk, alert: Alert) -> None:
    await desk.ask(Reader(desk.view, "Alert", partial(summaries.alert, desk.view, alert), alert))


async def acknowledge(desk: Desk, alert: Alert) -> None:
    await desk.send("acknowledge", key=alert["key"])


ACTIONS: Actions = {
    "breakers.try": partial(operate, "try", "Try it now"),
    "breakers.reset": partial(operate, "reset", "Reset the breaker"),
    "breakers.open": partial(operate, "open", "Force the breaker open"),
    "breakers.show": show_breaker,
    "alerts.show": show_alert,
    "alerts.acknowledge": acknowledge,
}
