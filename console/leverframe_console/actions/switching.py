"""Switching phases, plugins and hooks."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from leverframe.core.errors import UnconfirmedError
from leverframe.core.status import HookStatus, PhaseStatus, PluginStatus, SwitchStatus
from leverframe.core.switches import Target
from leverframe_console import wording
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.choice import Choice
from leverframe_console.dialogs.hooks import Hooks
from leverframe_console.dialogs.switch import HALF_HOUR_S, Setting, SwitchForm
from leverframe_console.pages import summaries
from leverframe_console.view import target_of


async def toggle_phase(desk: Desk, phase: PhaseStatus) -> None:
    await _toggle(desk, Target(phase=phase["name"]), phase["mode"])


async def toggle_plugin(desk: Desk, plugin: PluginStatus) -> None:
    await _toggle(desk, Target(plugin["name"]), plugin["mode"])


async def toggle_hook(desk: Desk, hook: HookStatus) -> None:
    await _toggle(desk, target_of(hook), hook["mode"])


async def switch_phase(desk: Desk, phase: PhaseStatus) -> None:
    await _fill_in(desk, Target(phase=phase["name"]))


async def switch_plugin(desk: Desk, plugin: PluginStatus) -> None:
    await _fill_in(desk, Target(plugin["name"]))


async def switch_hook(desk: Desk, hook: HookStatus) -> None:
    await _fill_in(desk, target_of(hook))


async def switch_all(desk: Desk) -> None:
    await _fill_in(desk, Target())


async def show_chain(desk: Desk, phase: PhaseStatus) -> None:
    about = partial(summaries.phase, desk.view, phase)
    await desk.ask(Hooks(desk.view, f"Phase {phase['name']}", Target(phase=phase["name"]), about))


async def show_manifest(desk: Desk, plugin: PluginStatus) -> None:
    about = partial(summaries.plugin, desk.view, plugin)
    await desk.ask(Hooks(desk.view, f"Plugin {plugin['name']}", Target(plugin["name"]), about))


async def restore(desk: Desk, switch: SwitchStatus) -> None:
    await desk.send(
        "switch", **_arguments(Setting(wording.target(switch), "on", switch["session"]))
    )


async def undo(desk: Desk) -> None:
    await desk.send_confirmed("Undo the last switch", "undo")


async def _toggle(desk: Desk, target: Target, mode: str) -> None:
    """Whatever is down, even in part, comes back on before anything more goes off."""
    view = desk.view
    lowered = view.mode(target, mode) != "on" and (
        mode != "partly" or any(target.contains(wording.target(each)) for each in view.lowered)
    )
    setting = Setting(target, "on" if lowered else "off", view.scope)
    try:
        await desk.send("switch", **_arguments(setting))
    except UnconfirmedError as warning:
        options = _least_first(desk, setting)
        choice = Choice(view, f"Switch {target} off?", str(warning), options, warns=True)
        if chosen := await desk.ask(choice):
            await desk.send("switch", **_arguments(chosen), confirmed=True)


def _least_first(desk: Desk, setting: Setting) -> Sequence[tuple[str, Setting | None]]:
    """The session offered is the one in scope, or else the one selected in the sessions panel."""
    view, selected = desk.view, desk.board.panels["sessions"].selected
    candidates = [view.scope, *([selected["id"]] if selected in view.live else [])]
    session = next(filter(None, [*candidates, *(each["id"] for each in view.live)]), "")
    scopes = {session: f"This session ({view.name(session)})", "": "All sessions"}
    times = {HALF_HOUR_S: "30 minutes", None: "until switched on again"}
    options = [
        (f"{who}, {how_long}", replace(setting, session=id, for_s=for_s))
        for id, who in scopes.items()
        for for_s, how_long in times.items()
    ]
    return [*options, ("Cancel", None)]


async def _fill_in(desk: Desk, target: Target) -> None:
    """The form offers the target, then the parts of it and the wholes that it is part of."""
    related = [target]
    for hook in desk.view.hooks(target) if target != Target() else ():
        plugin, phase = hook["plugin"], hook["phase"]
        related += [Target(plugin), Target(plugin, phase), Target(plugin, "", hook["hook"])]
    if setting := await desk.ask(SwitchForm(desk.view, list(dict.fromkeys(related)))):
        mode: str = "to shadow" if setting.mode == "shadow" else setting.mode
        mode += " in only half of the sessions" * (setting.share < 1)
        await desk.send_confirmed(
            f"Switch {setting.target} {mode}", "switch", **_arguments(setting)
        )


def _arguments(setting: Setting) -> dict[str, object]:
    fields = asdict(setting)
    return {**fields.pop("target"), **fields}


ACTIONS: Actions = {
    "phases.toggle": toggle_phase,
    "phases.switch": switch_phase,
    "phases.hooks": show_chain,
    "plugins.toggle": toggle_plugin,
    "plugins.switch": switch_plugin,
    "plugins.hooks": show_manifest,
    "hooks.toggle": toggle_hook,
    "hooks.switch": switch_hook,
    "switches.restore": restore,
    "app.switch_all": switch_all,
    "app.undo": undo,
}
