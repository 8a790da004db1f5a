"""The OpenAI Agents SDK's tools, under supervision.

The SDK has no place where a run can stand between all its tools and the model, so each tool gets a
guardrail and a wrapper of its own, once. Outside a supervised run both do nothing.
"""

import asyncio
import contextlib
import functools
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import agents as sdk

from leverframe.agents.calls import Call, Check
from leverframe.agents.errors import AbortedError
from leverframe.agents.frameworks.run import Run, Runs, Seen
from leverframe.agents.link import complete
from leverframe.agents.session import AsyncSession
from leverframe.agents.values import plain

Wrapper = Callable[..., Awaitable[Any]]

CURRENT: ContextVar["Supervised | None"] = ContextVar("leverframe_run", default=None)
_MARK = "_leverframe_supervised"
_MEDIA_KEYS = {"image_url", "file_id", "file_data", "file_url"}
_WRAPPING = threading.RLock()


class _AbortedError(AbortedError, sdk.AgentsException):
    """The SDK turns a guardrail's other exceptions into a `UserError`."""


@dataclass
class Supervised:
    runs: Runs
    run: Run
    prompt: str | None
    told: list[tuple[int, list[Any], str]] = field(default_factory=list)
    """Each note, with its place in the input and the item before it."""
    cleared: list[Check] = field(default_factory=list)
    awaiting_model: bool = False
    _starting: "asyncio.Future[None] | None" = None

    async def start(self) -> None:
        """Whatever comes first calls this: a run that resumes may begin with its tools."""
        self._starting = self._starting or asyncio.ensure_future(self.run.start(self.prompt))
        await self._starting

    async def check(self, call: Call) -> Check:
        try:
            await self.start()
            return await self.run.check(call)
        except AbortedError as error:
            raise _AbortedError(str(error)) from None

    def end(self, error: BaseException | None) -> None:
        if self.awaiting_model and isinstance(error, Exception):
            with contextlib.suppress(AbortedError):
                complete(AsyncSession(self.run.channel, blocking=True).after_model(error=error))
        self.run.end_now(error)


def supervise(agent: sdk.Agent[Any], seen: frozenset[int] = frozenset()) -> None:
    """Wrap an agent's tools, those of its MCP servers, and those of the agents that it uses."""
    if id(agent) in seen:
        return
    with _WRAPPING:
        _wrap(agent, "get_mcp_tools", _listing)
        for tool in agent.tools:
            _supervise_tool(tool)
    inner = (getattr(tool, "_agent_instance", None) for tool in agent.tools)
    for other in filter(None, inner):
        supervise(other, seen | {id(agent)})


def _supervise_tool(tool: sdk.Tool) -> None:
    if isinstance(tool, sdk.FunctionTool):
        if _GUARDRAIL not in (guardrails := tool.tool_input_guardrails or []):
            tool.tool_input_guardrails = [*guardrails, _GUARDRAIL]
        around = functools.partial(_function, tool)
        # Inside the SDK's own wrapper, if any, since that makes a failure look like text.
        if hasattr(tool.on_invoke_tool, "_invoke_tool_impl"):
            _wrap(tool.on_invoke_tool, "_invoke_tool_impl", around)
        else:
            _wrap(tool, "on_invoke_tool", around)
    elif isinstance(tool, sdk.CustomTool):
        _wrap(tool, "on_invoke_tool", functools.partial(_custom, tool.name))
    elif isinstance(tool, sdk.ShellTool) and tool.executor:
        _wrap(tool, "executor", _shell)
    elif isinstance(tool, sdk.LocalShellTool):
        _wrap(tool, "executor", _local_shell)
    elif isinstance(tool, sdk.ApplyPatchTool):
        for name in ("create_file", "update_file", "delete_file"):
            _wrap(tool.editor, name, _patch)


def _wrap(owner: object, name: str, around: Wrapper) -> None:
    """`around` takes the run, the original as an async function, and the original's arguments."""
    original = getattr(owner, name)
    if getattr(original, _MARK, False):
        return

    async def call(*arguments: Any) -> Any:
        return await output if inspect.isawaitable(output := original(*arguments)) else output

    @functools.wraps(original, updated=("__dict__",) if inspect.isfunction(original) else ())
    def wrapper(*arguments: Any, **named: Any) -> Any:
        state = CURRENT.get()
        if state is None:
            return original(*arguments, **named)
        return around(state, call, *arguments, *named.values())

    setattr(wrapper, _MARK, True)
    setattr(owner, name, wrapper)


async def _guard(data: sdk.ToolInputGuardrailData) -> sdk.ToolGuardrailFunctionOutput:
    """Apart from the wrapper, so that waiting for a person is no part of the tool's timeout."""
    if state := CURRENT.get():
        context = data.context
        check = await state.check(
            Call(context.tool_name, context.tool_arguments, context.tool_call_id)
        )
        if check.refusal:
            return sdk.ToolGuardrailFunctionOutput.reject_content(check.refusal)
        state.cleared.append(check)
    return sdk.ToolGuardrailFunctionOutput.allow()


_GUARDRAIL: sdk.ToolInputGuardrail[Any] = sdk.ToolInputGuardrail(_guard, "leverframe")


async def _listing(state: Supervised, original: Wrapper, context: Any) -> Any:
    for tool in (tools := await original(context)):
        _supervise_tool(tool)
    return tools


async def _function(
    tool: sdk.FunctionTool, state: Supervised, original: Wrapper, context: Any, text: str
) -> Any:
    call = Call(
        getattr(context, "tool_name", tool.name), text, getattr(context, "tool_call_id", "")
    )
    like = [e for e in state.cleared if (e.call.name, e.call.args) == (call.name, call.args)]
    if check := min(like, key=lambda each: each.call.id != call.id, default=None):
        state.cleared.remove(check)

    async def invoke(args: dict[str, Any]) -> Any:
        given = text if args == json.loads(text.strip() or "{}") else json.dumps(args)
        if (agent := getattr(tool, "_agent_instance", None)) is None:
            return await original(context, given)
        token = CURRENT.set(Supervised(state.runs, state.runs.new(name=agent.name), None))
        try:
            return await original(context, given)
        finally:
            CURRENT.reset(token)

    return await _carry_out(state, check or await state.check(call), invoke)


async def _custom(name: str, state: Supervised, original: Wrapper, context: Any, text: str) -> Any:
    check = await state.check(Call(name, {"input": text}, context.tool_call_id))
    return await _carry_out(state, check, lambda args: original(context, args["input"]))


async def _shell(state: Supervised, original: Wrapper, request: sdk.ShellCommandRequest) -> Any:
    data, script = request.data, "\n".join(request.data.action.commands)

    def invoke(args: dict[str, Any]) -> Awaitable[Any]:
        if args["command"] == script:
            return original(request)
        action = replace(data.action, commands=[args["command"]])
        return original(replace(request, data=replace(data, action=action)))

    check = await state.check(Call("shell", {"command": script}, data.call_id))
    return await _carry_out(state, check, invoke)


async def _local_shell(
    state: Supervised, original: Wrapper, request: sdk.LocalShellCommandRequest
) -> Any:
    data = request.data

    def invoke(args: dict[str, Any]) -> Awaitable[Any]:
        action = data.action.model_copy(update=args)
        return original(replace(request, data=data.model_copy(update={"action": action})))

    args = data.action.model_dump(exclude_none=True)
    return await _carry_out(
        state, await state.check(Call("local_shell", args, data.call_id)), invoke
    )


async def _patch(state: Supervised, original: Wrapper, operation: sdk.ApplyPatchOperation) -> Any:
    def invoke(args: dict[str, Any]) -> Awaitable[Any]:
        changes = {"path": args["path"], "diff": args["diff"], "move_to": args.get("destination")}
        return original(replace(operation, **changes))

    args = {"path": operation.path, "diff": operation.diff}
    args |= {"destination": operation.move_to} if operation.move_to else {}
    check = await state.check(Call(operation.type, args, operation.call_id or ""))
    if check.refusal:
        return sdk.ApplyPatchResult("failed", check.refusal)
    return await _carry_out(state, check, invoke)


async def _carry_out(
    state: Supervised, check: Check, invoke: Callable[[dict[str, Any]], Awaitable[Any]]
) -> Any:
    if check.refusal:
        return check.refusal
    try:
        output, result = await state.run.execute(check, lambda: invoke(check.args), _read)
    except AbortedError as error:
        raise _AbortedError(str(error)) from None
    if not result.changed:
        return output
    if isinstance(output, sdk.ApplyPatchResult):
        return replace(output, output=result.text)
    media = [item for item in _items(output) if _is_media(item)]
    return [sdk.ToolOutputText(text=result.text), *media] if media else result.text


def _items(output: object) -> list[Any]:
    return list(output) if isinstance(output, list | tuple) else [output]


def _is_media(item: object) -> bool:
    if isinstance(item, dict):
        return item.get("type") in ("image", "file") and bool(item.keys() & _MEDIA_KEYS)
    return isinstance(item, sdk.ToolOutputImage | sdk.ToolOutputFileContent)


def _read(output: object) -> Seen:
    """As the SDK shows it to the model."""
    if isinstance(output, sdk.ApplyPatchResult):
        return Seen(output.output, ok=output.status != "failed")
    if isinstance(output, sdk.ShellResult):
        streams = (text for each in output.output for text in (each.stdout, each.stderr))
        failed = any(each.exit_code or each.status == "timeout" for each in output.output)
        return Seen("\n".join(filter(None, streams)), ok=not failed)
    media = [plain(item) for item in _items(output) if _is_media(item)]
    rest = [item for item in _items(output) if not _is_media(item)]
    texts = [_words(item) for item in rest]
    if not media and (not rest or None in texts):
        return Seen(str(output))
    shown = (str(item) if text is None else text for item, text in zip(rest, texts, strict=True))
    return Seen("\n".join(shown), tuple(map(_medium, media)))


def _words(item: object) -> str | None:
    match item:
        case sdk.ToolOutputText(text=text) | {"type": "text", "text": str(text)}:
            return text
    return None


def _medium(item: Any) -> dict[str, Any]:
    data = item.get("file_data") or item.get("image_url") or ""
    return {"type": item["type"], "bytes": len(data.partition("base64,")[2]) * 3 // 4}
