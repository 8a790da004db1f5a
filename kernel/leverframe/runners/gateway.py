"""Answers a worker's questions about its context.

A worker can reach exactly the members that the `Context` protocol and its parts declare, so what is
added there needs no change here.
"""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

from leverframe.core.context import Context
from leverframe.core.errors import LeverframeError
from leverframe.core.values import strings
from leverframe.runners.pool import Pool
from leverframe.runners.runner import Lease
from leverframe.sandbox import Plan, within

_CLASSES = {each.__name__: each for each in (str, int, float, bool, list, dict, object)}
# These look different from the kernel, which is where facts are found out.
_KERNELS_OWN = ("/proc", "/dev")
_SLOW_WORK = Pool(8)


def _members(protocol: type, at: tuple[str, ...] = ()) -> Mapping[tuple[str, ...], str]:
    """Whether each member is a `value`, a `method`, or a `part` with members of its own."""
    members = {}
    for name, member in vars(protocol).items():
        if name.startswith("_"):
            continue
        kind = member.fget.__annotations__["return"] if isinstance(member, property) else None
        if inspect.isfunction(member):
            members[*at, name] = "method"
        elif isinstance(kind, type) and getattr(kind, "_is_protocol", False):
            members |= {(*at, name): "part", **_members(kind, (*at, name))}
        else:
            members[*at, name] = "value"
    return members


# The journal's detector holds the key to its fingerprints. A worker has a detector of its own.
_MEMBERS = {names: kind for names, kind in _members(Context).items() if names[0] != "secrets"}


class Gateway:
    def __init__(self, lease: Lease, plan: Plan, writes: bool) -> None:
        self._lease = lease
        self._plan = plan
        self._writes = writes

    async def __call__(self, names: Any, args: Any, kwargs: Any) -> tuple[str, object]:
        try:
            return await self._answer(tuple(names), args, kwargs)
        except Exception as error:  # noqa: BLE001 - the worker chose the arguments; it is told why
            portable = type(error).__module__ == "builtins" or isinstance(error, LeverframeError)
            # Rebuilt from its words: an exception can hold what caused it, such as a file's bytes.
            plain = portable and not isinstance(error, UnicodeError)
            return "raise", (type(error) if plain else ValueError)(str(error))

    async def _answer(self, names: tuple[str, ...], args: Any, kwargs: Any) -> tuple[str, object]:
        kind = _MEMBERS.get(names)
        if kind is None:
            raise AttributeError(f"a context has no `{'.'.join(names)}`")
        if kind != "value" and (kind == "part" or args is None):
            return "part", None
        member: Any = functools.reduce(getattr, names, self._lease)
        if kind == "value":
            return "value", member
        call = functools.partial(
            member, *map(_unspelled, args), **{key: _unspelled(kwargs[key]) for key in kwargs}
        )
        if names[0] == "store":
            return "value", call()
        if names[0] == "facts":
            call = functools.partial(self._fact, names[1], call, list(strings([args, kwargs])))
        return "value", await _SLOW_WORK.run(call)

    def _fact(self, question: str, find: Callable[[], object], paths: list[str]) -> object:
        """The kernel is not confined, so it must not look where the worker itself could not."""
        if question == "git" and self._writes:
            raise PermissionError(
                "git runs programs that its settings name, so a plugin that can write files has to "
                "declare `subprocess` and run git itself"
            )
        if not all(map(self._may_see, filter(os.path.isabs, paths))):
            raise PermissionError("that path is outside the manifest's `permissions.read`")
        answer = find()
        if not isinstance(answer, tuple):
            return answer
        # A match that climbs back out of a hidden folder would spell out the names in it.
        return tuple(path for path in answer if self._may_see(path) and "/../" not in f"{path}/")

    def _may_see(self, path: str) -> bool:
        real, plan = os.path.realpath(path), self._plan
        entry = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        if any(within(each, plan.hidden + _KERNELS_OWN) for each in (real, entry)):
            return False
        # A link can be looked at where it lies. Facts themselves refuse to follow it out.
        readable = plan.read + plan.write
        return within(real, readable) or (os.path.islink(path) and within(entry, readable))


def _unspelled(value: object) -> object:
    match value:
        case {"__class__": str(name)}:
            return _CLASSES.get(name, type(None))
    return value
