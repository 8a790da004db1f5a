"""What follows a committed decision. None of it delays the reply."""

import asyncio
import random
from collections.abc import Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING

from leverframe.core.chain import Call, describe
from leverframe.core.events import Event, ToolBatch, ToolCall, ToolResult
from leverframe.core.hooks import Hook
from leverframe.core.outcome import Directive
from leverframe.core.records import DecisionBody, Detail, HookRun
from leverframe.core.ruling import Ruling
from leverframe.core.switches import Mode
from leverframe.core.verdicts import REFUSALS
from leverframe.engine.context import Scene
from leverframe.engine.dispatch import Dispatch
from leverframe.engine.driver import call_hook

if TYPE_CHECKING:
    from leverframe.engine.kernel import Kernel

MAX_TASKS = 2000


class Aftermath:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self.tasks: set[asyncio.Task[None]] = set()

    def follow(self, dispatch: Dispatch, ruling: Ruling, body: DecisionBody) -> None:
        scene, arrival = dispatch.scene, dispatch.arrival
        self._compare_with_cleared(scene, dispatch.outcome.event, ruling)
        scene.live.history.note(body)
        if arrival.warning:
            self._alert(scene, "host", arrival.warning)
        if "modify" in ruling.unapplied and isinstance(arrival.event, ToolResult):
            what = "A secret" if ruling.redactions else "A result"
            text = f"{what} reached the model without the changes that {body['by']} made"
            self._alert(scene, "unapplied", f"{text}: {body['subject']}. {body['reason']}".strip())
        for run in body["hooks"]:
            self._pass_on_alert(scene, run)
        for hook, mode, event in dispatch.observers:
            if mode != "off" and dispatch.id and random.random() < hook.sample:
                self.start(scene, self._observe(dispatch, hook, mode, event))
        if arrival.transcript:
            self.start(scene, self._read_usage(scene))

    def _compare_with_cleared(self, scene: Scene, event: Event, ruling: Ruling) -> None:
        """The host's other hooks run beside ours, and can rewrite or overrule a call."""
        live = scene.live
        if isinstance(event, ToolCall) and scene.arrival.phase == "tool.call.before":
            if ruling.verdict not in REFUSALS:
                live.clear(event)
        elif isinstance(event, ToolResult):
            call = event.call
            if live.cleared.pop(call.id, call.args) != call.args:
                text = "The host ran a call with other arguments than those approved"
                self._alert(scene, "rewritten", f"{text}: {call.subject}")
            elif live.history.was_refused(call.id):
                self._alert(scene, "overruled", f"The host ran a refused call: {call.subject}")
        elif isinstance(event, ToolBatch):
            for result in event.results:
                live.cleared.pop(result.call.id, None)

    async def _observe(self, dispatch: Dispatch, hook: Hook, mode: Mode, event: Event) -> None:
        scene = replace(dispatch.scene, answers={}, artifacts=[])
        call = Call(hook, event, hook.timeout_ms)
        reply = await call_hook(call, scene, dispatch.roster, self._kernel.breakers)
        run = describe(hook, reply)
        if mode == "shadow":
            run["shadow"] = True
        elif reply.verdict and not scene.live.state.abort:
            # Only a Claude Code handler that runs in the background gets to say anything.
            said = (message.text for message in reply.verdict.messages)
            agent = scene.arrival.agent
            scene.live.state.enqueue(Directive(hook.plugin, text, agent=agent) for text in said)
        self._pass_on_alert(scene, run)
        scene.live.state.note_badges([run], scene.journal.detector.mask)
        detail = Detail(facts=dict(scene.answers)) if scene.answers else None
        self._kernel.sessions.save(scene.live)
        await self._kernel.commit(
            scene, "observation", {"decision": dispatch.id, "run": run}, detail
        )

    async def _read_usage(self, scene: Scene) -> None:
        await scene.live.meter.follow(scene.arrival, self._kernel.pool)
        self._kernel.sessions.save(scene.live)

    def start(self, scene: Scene, work: Coroutine[None, None, None]) -> None:
        if len(self.tasks) >= MAX_TASKS:
            work.close()
            self._kernel.recorder.alert("observers", "Observers cannot keep up, and miss events.")
            return

        def finish(task: "asyncio.Task[None]") -> None:
            self.tasks.discard(task)
            scene.live.users -= 1

        scene.live.users += 1
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finish)

    def _pass_on_alert(self, scene: Scene, run: HookRun) -> None:
        if "notes" in run and not run.get("shadow") and (alert := run["notes"].get("alert")):
            self._alert(scene, f"plugin:{run['plugin']}", f"{run['plugin']}: {alert}")

    def _alert(self, scene: Scene, topic: str, text: str) -> None:
        session = scene.live.state.id
        self._kernel.recorder.alert(f"{topic}:{session}", text, session)
