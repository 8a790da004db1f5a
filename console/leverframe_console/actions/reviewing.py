"""Taking the operator through a plugin's review, to its installation."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from leverframe.analysis.offer import try_on_history
from leverframe.config.document import Document
from leverframe.core.errors import LeverframeError
from leverframe.plugins import source
from leverframe.plugins.candidate import Candidate
from leverframe.plugins.installation import Choices, Shelf
from leverframe.plugins.review import Review, review
from leverframe_console.actions.desk import Desk
from leverframe_console.dialogs.prompt import Prompt
from leverframe_console.dialogs.review import PluginReview
from leverframe_console.source import on_thread

_WIDEN = "One of: read PATH, write PATH, env NAME. A path starts with /, ~ or $PROJECT."


async def install(desk: Desk, named: str) -> None:
    await _decide(desk, lambda: Candidate(source.parse(named)))


async def update(desk: Desk, name: str) -> None:
    await _decide(desk, lambda: Candidate.update_of(Shelf.of(desk.home), name))


async def _decide(desk: Desk, stage: Callable[[], Candidate]) -> None:
    with await on_thread(stage) as candidate:
        candidate.keep_choices(Shelf.of(desk.home))

        def revise(choices: Choices) -> Review:
            candidate.choose(choices)
            return review(desk.home, candidate)

        while True:
            found = await on_thread(lambda: review(desk.home, candidate))
            trial = partial(try_on_history, desk.home, candidate)
            dialog = PluginReview(desk.view, found, candidate.installation.choices, revise, trial)
            decision = await desk.ask(dialog)
            if decision is None:
                return
            if decision == "widen":
                await _widen(desk, candidate)
            elif await _is_sure(desk, dialog.review):
                mode = None if decision == "keep" else decision
                await desk.send("plugin_install", **candidate.request(mode))
                return


async def _widen(desk: Desk, candidate: Candidate) -> None:
    if typed := await desk.ask(Prompt(desk.view, "Allow it more", _WIDEN, "add")):
        kind, _, value = typed.partition(" ")
        chosen = candidate.installation.choices.model_dump()
        try:
            if kind not in ("read", "write", "env"):
                raise LeverframeError(_WIDEN)
            chosen[kind].append(value.strip())
            candidate.choose(Document(Path("Not added"), "").validate(Choices, chosen))
        except LeverframeError as error:
            desk.tell(str(error), "warning")


async def _is_sure(desk: Desk, found: Review) -> bool:
    """Only for high risk: asked every time, typing the name would become a reflex."""
    if not found.is_high_risk:
        return True
    text = f"It {found.risk_reasons[0][1]}. To install it, type its name: {found.name}"
    typed = await desk.ask(Prompt(desk.view, f"{found.risk.capitalize()} risk", text, "install"))
    if typed not in (None, found.name):
        desk.tell(f"That is not its name, {found.name}. Nothing was installed.", "warning")
    return typed == found.name
