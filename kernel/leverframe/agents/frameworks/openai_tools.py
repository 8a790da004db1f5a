"""The OpenAI Agents SDK's tools, under supervision.

The SDK has no place where a run can stand between all its tools and the model, so each tool gets a
guardrail and a wrapper of its own when an agent first lists it in a supervised run. Outside such a
run both do nothing.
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
from agents.tool import get_function_tool_origin

from leverframe.agents.calls import Call, Check
from leverframe.agents.errors import AbortedError
from leverframe.agents.frameworks import openai_results as results
from leverframe.agents.frameworks.run import Run, Runs, Seen
from leverframe.agents.link import complete
from leverframe.agents.session import AsyncSession

Wrapper = Callable[..., Awaitable[Any]]

CURRENT: ContextVar["Supervised | None"] = ContextVar("leverframe_run", default=None)
_MARK = "leverframe"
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


def watch_listings() -> None:
    """On the class, because the SDK runs copies of some agents, with more tools."""
    _wrap(sdk.AgentBase, "get_all_tools", _listing)


def supervise(tool: sdk.Tool) -> None:
    if isinstance(tool, sdk.FunctionTool):
        if not any(each.name == _MARK for each in tool.tool_input_guardrails or ()):
            guardrail = sdk.ToolInputGuardrail[Any](functools.partial(_guard, tool), _MARK)
            tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail]
        around = functools.partial(_function, tool)
        # Inside the SDK's own wrapper, if any, since that makes a failure look like text.
        if hasattr(tool.on_invoke_tool, "_invoke_tool_impl"):
            _wrap(tool.on_invoke_tool, "_invoke_tool_impl", around)
        else:
            _wrap(tool, "on_invoke_tool", around)
    elif editor := getattr(tool, "editor", None):
        for name in ("create_file", "update_file", "delete_file"):
            _wrap(editor, name, _patch)
    elif isinstance(tool, sdk.CustomTool):
        _wrap(tool, "on_invoke_tool", functools.partial(_custom, tool.name))
    elif isinstance(tool, sdk.ShellTool) and tool.executor:
        _wrap(tool, "executor", _shell)
    elif isinstance(tool, sdk.LocalShellTool):
        _wrap(tool, "executor", _local_shell)


def _wrap(owner: object, name: str, around: Wrapper) -> None:
    """`around` takes the run, the original as an async function, and the original's arguments."""
    with _WRAPPING:
        if not getattr(original := getattr(owner, name), _MARK, False):
            setattr(owner, name, _wrapper(original, around))


def _wrapper(original: Any, around: Wrapper) -> Any:
    async def call(*arguments: Any) -> Any:
        return await output if inspect.isawaitable(output := original(*arguments)) else output

    @functools.wraps(original, updated=("__dict__",) if inspect.isfunction(original) else ())
    def wrapper(*arguments: Any, **named: Any) -> Any:
        state = CURRENT.get()
        if state is None:
            return original(*arguments, **named)
        return around(state, call, *arguments, *named.values())

    setattr(wrapper, _MARK, True)
    return wrapper


async def _guard(
    tool: sdk.FunctionTool, data: sdk.ToolInputGuardrailData
) -> sdk.ToolGuardrailFunctionOutput:
    """Apart from the wrapper, so that waiting for a person is no part of the tool's timeout."""
    if state := CURRENT.get():
        check = await state.check(_call(tool, data.context, data.context.tool_arguments))
        if check.refusal:
            return sdk.ToolGuardrailFunctionOutput.reject_content(check.refusal)
        state.cleared.append(check)
    return sdk.ToolGuardrailFunctionOutput.allow()


async def _listing(state: Supervised, original: Wrapper, *arguments: Any) -> Any:
    for tool in (tools := await original(*arguments)):
        supervise(tool)
    return tools


def _call(tool: sdk.FunctionTool, context: Any, text: str) -> Call:
    name, origin = getattr(context, "tool_name", tool.name), get_function_tool_origin(tool)
    if origin and origin.mcp_server_name:
        name = f"mcp__{origin.mcp_server_name}__{name}"
    return Call(name, text, getattr(context, "tool_call_id", ""))


async def _function(
    tool: sdk.FunctionTool, state: Supervised, original: Wrapper, context: Any, text: str
) -> Any:
    call = _call(tool, context, text)
    like = [e for e in state.cleared if (e.call.name, e.call.args) == (call.name, call.args)]
    if check := min(like, key=lambda each: each.call.id != call.id, default=None):
        state.cleared.remove(check)

    async def invoke(args: dict[str, Any]) -> Any:
        given = text
        if args != json.loads(text.strip() or "{}"):
            # The SDK may hold the model's arguments, parsed for its own approval.
            given, context._function_tool_arguments = json.dumps(args), None
        if (agent := getattr(tool, "_agent_instance", None)) is None:
            return await original(context, given)
        token = CURRENT.set(Supervised(state.runs, state.runs.new(name=agent.name), None))
        try:
            return await original(context, given)
        finally:
            CURRENT.reset(token)

    check = check or await state.check(call)
    # A program that the model wrote gets JSON too.
    programmatic = getattr(getattr(context, "tool_call", None), "caller", None)
    as_json = tool.output_json_schema is not None or programmatic
    return await _carry_out(state, check, invoke, results.read_json if as_json else results.read)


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
    state: Supervised,
    check: Check,
    invoke: Callable[[dict[str, Any]], Awaitable[Any]],
    read: Callable[[object], Seen] = results.read,
) -> Any:
    if check.refusal:
        return check.refusal
    try:
        output, result = await state.run.execute(check, lambda: invoke(check.args), read)
    except AbortedError as error:
        raise _AbortedError(str(error)) from None
    return results.rewritten(output, result.text) if result.changed else output
