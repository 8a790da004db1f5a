"""A supervised session, step by step. The sync form and the frameworks are all built on this."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Any, Self

from leverframe.agents.batch import Batch, Tools, run_all
from leverframe.agents.calls import Call, Check, Result, refused, unread
from leverframe.agents.channel import Channel, paragraphs
from leverframe.agents.errors import AbortedError, RefusedError
from leverframe.agents.turns import Request, Summary, Tokens
from leverframe.agents.values import Media, media_of, patched, plain, text_of
from leverframe.core import events
from leverframe.core.errors import BadRequestError, LeverframeError
from leverframe.core.phases import PHASES
from leverframe.core.ruling import Ruling
from leverframe.core.verdicts import REFUSALS, Contribution
from leverframe.hosts.python.events import RAISED_BY
from leverframe.hosts.python.tools import shape_of
from leverframe.hosts.words import pins, resources


class AsyncSession:
    """One conversation with an agent. A step raises `AbortedError` if the run is over."""

    def __init__(self, channel: Channel, source: str = "startup", blocking: bool = False) -> None:
        self._channel = channel
        self._source = source
        self._blocking = blocking

    @property
    def id(self) -> str:
        return self._channel.session

    @property
    def offers(self) -> tuple[Contribution, ...]:
        """The skills, context files and MCP servers that hooks offered at the start."""
        return self._channel.offers

    async def __aenter__(self) -> Self:
        channel = self._channel
        phase = "subagent.start" if channel.agent else "session.start"
        ruling = await self._step(phase, events.Start(source=self._source))
        channel.offers = ruling.offers
        channel.notes.extend(resources(ruling))
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._channel.agent:
            return
        if error is not None:
            await self._step(*ending(error))
        await self._step("session.end", events.Notice(name="closed"))

    async def prompt(self, text: str, *, typed: bool = True) -> str:
        """The prompt to send, with what hooks add. Raises `RefusedError` if they deny it.

        `typed` is false for one that no person wrote, which releases no abort.
        """
        if not isinstance(text, str):
            raise LeverframeError(f"Pass the prompt's text, not a {type(text).__name__}.")
        if not self._channel.agent:
            await self.fire("prompt.submit", events.Prompt(text=text, typed=typed))
        return paragraphs(text, self._channel.take_notes())

    async def before_model(
        self,
        model: str,
        messages: Sequence[Any] = (),
        *,
        system: str = "",
        temperature: float | None = None,
        max_tokens: int | None = None,
        options: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Request:
        """How to make the next request. Hooks can read `messages` and `system`, not change them."""
        channel, options, metadata = self._channel, options or {}, metadata or {}
        shown = events.ModelRequest(
            model=model,
            messages=plain(messages),
            system=text_of(system),
            temperature=temperature,
            max_tokens=max_tokens,
            options=plain(options),
            metadata=plain(metadata),
        )
        ruling = await channel.send("model.request.before", shown, self._blocking)
        if ruling.verdict == "abort":
            raise AbortedError(ruling.reason)
        final = ruling.patched if isinstance(ruling.patched, events.ModelRequest) else shown
        fresh = [note for note in ruling.context if note not in channel.standing]
        injected = ruling.context[:1] if ruling.verdict == "inject" else ()
        channel.model, channel.standing, channel.takes_notes = final.model, ruling.context, True
        return Request(
            final.model,
            final.temperature,
            final.max_tokens,
            patched(options, shown.options, final.options),
            patched(metadata, shown.metadata, final.metadata),
            channel.take_notes(*injected, *fresh),
        )

    async def after_model(
        self,
        text: str = "",
        tokens: Tokens | None = None,
        *,
        error: BaseException | str = "",
        model: str = "",
        context_window: int = 0,
    ) -> None:
        """Report the model's answer, or the `error`. `model` defaults to the request's."""
        model = model or self._channel.model
        usage = {"model": model, "context_window": context_window}
        usage["context_tokens"] = tokens.sent if tokens else 0
        await self._step(
            "model.response.after",
            events.ModelResponse(text=text_of(text), error=text_of(error)),
            usage={key: value for key, value in usage.items() if value and not self._channel.agent},
            tallies=(tokens.tally(model),) if tokens else (),
        )

    async def run_tools(self, calls: Iterable[Call], tools: Tools) -> list[Result]:
        """Check one turn's calls in order, run them in parallel, and give each a result, in order.

        `tools` are plain or async functions, in a list or by name.
        """
        batch = Batch(self, self._channel)
        results = await run_all(batch, calls, tools)
        if batch.abort:
            raise AbortedError(batch.abort, results)
        return await self.after_tools(results)

    async def before_tool(self, call: Call) -> Check:
        """Check one call that you run yourself. It waits while the call is held for a person."""
        channel, declared = self._channel, self._channel.kinds.get(call.name)
        try:
            given = _arguments(call)
            shape = shape_of(call.name, args := plain(given), declared)
            shown = shape.call(call.name, args, channel.cwd, id=call.id)
            shape.require_target(shown)
        except (ValueError, RecursionError, BadRequestError) as error:
            reason = f"Leverframe refused this because its arguments cannot be judged: {error}."
            return Check(call, {}, reason, unread(call, channel.cwd))
        ruling = await self._step(
            "tool.call.before", shown, shape=shape, native={"declared": declared}
        )
        if isinstance(final := ruling.patched, events.ToolCall):
            return Check(call, patched(given, args, final.args), "", final)
        return Check(call, dict(given), ruling.reason, shown)

    async def after_tool(
        self,
        check: Check,
        output: object = None,
        *,
        ok: bool = True,
        duration_ms: float | None = None,
        media: Media = (),
    ) -> Result:
        """What the model may see of a tool's output or exception, or of the check's refusal."""
        if check.refusal:
            return refused(check)
        ok, unreadable = ok and not isinstance(output, BaseException), False
        try:
            text = text_of(output)
        except Exception as error:  # noqa: BLE001 - the output's own `__str__`, or a vast number
            text = f"The tool ran, but its result cannot be put into words. {text_of(error)}"
            ok, unreadable = False, True
        shown = events.ToolResult(
            call=check.event,
            text=text,
            ok=ok,
            duration_ms=duration_ms,
            media=plain(media) or media_of(output),
        )
        phase = "tool.execute.after" if ok else "tool.failure"
        ruling = await self._channel.send(phase, shown, self._blocking)
        self._channel.notes.extend(ruling.context)
        final = ruling.patched if isinstance(ruling.patched, events.ToolResult) else shown
        changed = unreadable or final.text != text
        value = output if ok and not changed else final.text
        result = Result(check.call, final.text, ok, True, changed, value, final)
        if ruling.verdict == "abort":
            raise AbortedError(ruling.reason, [result])
        return result

    async def after_tools(self, results: Sequence[Result]) -> list[Result]:
        """End a turn's batch, and return its results.

        In a loop that never calls `before_model`, the last one's text gains the hooks' notes.
        """
        if not results:
            return []
        try:
            batch = events.ToolBatch(results=tuple(result.event for result in results))
            await self._step("tool.batch.after", batch)
        except AbortedError as error:
            raise AbortedError(str(error), results) from None
        *earlier, last = results
        if not self._channel.takes_notes and (notes := self._channel.take_notes()):
            last = replace(last, text=paragraphs(last.text, notes))
        return [*earlier, last]

    async def before_compaction(self, trigger: str = "auto", constraints: str = "") -> Summary:
        """Ask before summarising the context. `constraints` is what the user wants kept."""
        event = events.Compaction(trigger=trigger, constraints=constraints)
        ruling = await self._step("context.compact.before", event)
        final = ruling.patched if isinstance(ruling.patched, events.Compaction) else event
        return Summary(ruling.reason, paragraphs(final.guidance, *pins(ruling)))

    async def after_compaction(self, summary: str, trigger: str = "auto") -> None:
        """Report what has replaced the context."""
        self._channel.standing = ()
        event = events.Compaction(trigger=trigger, summary=summary)
        await self._step("context.compact.after", event)

    async def finish(self, text: str = "") -> str:
        """Ask to end the run with this last message.

        If anything is returned, send it as a user message and take another turn.
        """
        phase = "subagent.stop" if self._channel.agent else "run.complete.before"
        ruling = await self._step(phase, events.Completion(text=text_of(text)))
        return self._channel.take_notes() if ruling.verdict == "inject" else ""

    def subagent(self, kind: str = "subagent") -> "AsyncSession":
        """A subagent's part of this session, to use in a `with`. An abort ends both."""
        return AsyncSession(self._channel.for_subagent(kind), kind, self._blocking)

    async def fire(self, phase: str, event: events.Event) -> Ruling:
        """Fire a phase with no method, such as `task.created`. A refusal is a `RefusedError`."""
        if phase in RAISED_BY:
            raise LeverframeError(f"{phase} cannot be fired alone: {RAISED_BY[phase]} raises it.")
        if phase not in self._channel.events:
            raise LeverframeError(f"There is no phase `{phase}`.")
        if not isinstance(event, wanted := PHASES[phase].event):
            raise LeverframeError(f"{phase} takes a {wanted.__name__}, not {event!r:.40}.")
        ruling = await self._step(phase, event)
        if ruling.verdict in REFUSALS:
            raise RefusedError(ruling.reason)
        return ruling

    async def _step(self, phase: str, event: events.Event, **fields: Any) -> Ruling:
        ruling = await self._channel.send(phase, event, self._blocking, **fields)
        if ruling.verdict == "abort":
            raise AbortedError(ruling.reason)
        if ruling.context:
            self._channel.notes.extend(ruling.context)
        return ruling


def ending(error: BaseException) -> tuple[str, events.Notice]:
    """The phase and the event for a run that an exception has ended."""
    failed = isinstance(error, Exception) and not isinstance(error, RefusedError)
    notice = events.Notice(name=type(error).__name__, text=str(error))
    return "run.failure" if failed else "run.end", notice


def _arguments(call: Call) -> Mapping[str, Any]:
    args = json.loads(call.args.strip() or "{}") if isinstance(call.args, str) else call.args
    if not isinstance(args, dict | Mapping):
        raise ValueError("they are not a JSON object")
    return args
