"""The context files and skills that the settings name."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from leverframe import Context, Verdict, contribute

MAX_INLINE = 8000
"""A longer file is offered by name, for the agent to read."""
_FRONT_MATTER = re.compile(r"---\n(.*?\n)---", re.DOTALL)
_FIELD = re.compile(r"^(\w+):[ \t]*[>|]?[-+]?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def context_files(ctx: Context) -> Iterator[Verdict]:
    for path in files_named(ctx.settings["context_files"], ctx):
        text = ctx.facts.read(path) or ""
        content = text if len(text) <= MAX_INLINE else ""
        yield contribute(path, kind="context_file", name=path, content=content)


def skills(ctx: Context) -> Iterator[Verdict]:
    patterns = [
        folder.removesuffix("/SKILL.md") + ending
        for folder in ctx.settings["skills"]
        for ending in ("/SKILL.md", "/*/SKILL.md")
    ]
    for path in files_named(patterns, ctx):
        front = _FRONT_MATTER.match((ctx.facts.read(path) or "").replace("\r\n", "\n"))
        found = _FIELD.findall(front[1] if front else "")
        fields = {key: " ".join(value.split()).strip("\"'") for key, value in found}
        name = fields.get("name") or Path(path).parent.name
        yield contribute(path, kind="skill", name=name, description=fields.get("description", ""))


def files_named(patterns: Sequence[str], ctx: Context) -> list[str]:
    found = []
    for pattern in patterns:
        in_home = pattern.startswith("~/")
        base = ctx.home if in_home else ctx.project
        paths = ctx.facts.glob(os.path.join(glob.escape(base), pattern.removeprefix("~/")))
        # A cloned project's link must not put a file from elsewhere in front of the model.
        root = "/" if in_home or pattern.startswith(("/", "..")) else ctx.facts.resolve(base)
        for path in paths:
            real = ctx.facts.resolve(path)
            entry = ctx.facts.stat(real)
            if entry and entry.kind == "file" and Path(real).is_relative_to(root):
                found.append(os.path.normpath(path))
    return list(dict.fromkeys(found))
