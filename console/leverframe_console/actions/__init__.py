"""What each command does: ask the operator what it must, then tell the kernel."""

from collections.abc import Awaitable, Callable, Mapping

from leverframe_console.actions import approvals, health, hosts, looking, steering, switching
from leverframe_console.actions.desk import Desk

__all__ = ["ACTIONS", "Desk"]

ACTIONS: Mapping[str, Callable[..., Awaitable[None]]] = {
    **approvals.ACTIONS,
    **health.ACTIONS,
    **hosts.ACTIONS,
    **looking.ACTIONS,
    **steering.ACTIONS,
    **switching.ACTIONS,
}
"""By command id. Each takes the desk; that of a list takes the selected row as well."""
