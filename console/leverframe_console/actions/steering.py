"""Pausing, resuming, aborting and talking to sessions, and leaving them."""

from leverframe.core.status import SessionStatus
from leverframe_console import wording
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.prompt import Prompt


async def pause(desk: Desk, session: SessionStatus) -> None:
    await desk.send("pause", session=session["id"])


async def resume(desk: Desk, session: SessionStatus) -> None:
    await desk.send("resume", session=session["id"])


async def say(desk: Desk, session: SessionStatus) -> None:
    title = f"Message to {desk.view.name(session['id'])}"
    text = "The agent gets it at its next step, labelled as yours."
    if message := await desk.ask(Prompt(desk.view, title, text, "send")):
        await desk.send("say", session=session["id"], text=message)


async def abort(desk: Desk, session: SessionStatus) -> None:
    name = desk.view.name(session["id"])
    text = (
        "Its run ends, subagents included, and it can do nothing until you resume it. "
        "A command that is already running goes on."
    )
    if await desk.confirm(f"Abort {name}?", text, f"Abort {name}"):
        await desk.send("abort", session=session["id"])


async def abort_all(desk: Desk) -> None:
    await desk.send_confirmed("Abort all sessions", "abort_all")


async def leave(desk: Desk) -> None:
    view = desk.view
    if view.behind:
        await desk.app.pop_screen()
        return
    if view.demo or view.read_only or view.offline or not view.live:
        desk.app.exit()
        return
    lines = [
        f"The kernel keeps guarding {wording.counted(len(view.live), 'live session')}. Unless "
        "another console is open, what a hook asks about goes to the agent's own prompt, or is "
        "denied where there is none."
    ]
    if view.queue:
        lines.append(f"That includes the {wording.counted(len(view.queue), 'call')} waiting now.")
    if paused := [view.name(each["id"]) for each in view.live if each["state"] == "paused"]:
        lines.append(f"Still paused: {', '.join(paused)}.")
    lines += [f"Still unprotected: {line}." for line in view.status["unprotected"]]
    if await desk.confirm("Quit the console?", "\n\n".join(lines), "Quit"):
        desk.app.exit()


ACTIONS: Actions = {
    "sessions.pause": pause,
    "sessions.resume": resume,
    "sessions.say": say,
    "sessions.abort": abort,
    "app.abort_all": abort_all,
    "app.quit": leave,
}
