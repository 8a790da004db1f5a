"""A proposed memory, with all that a policy or a person needs in order to judge it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from leverframe import Context, MemoryWrite

from .sources import Source, prompts, untrusted

Scope = Literal["project", "user", "other"]

_WORD = re.compile(r"[a-z0-9]{3,}|[^\W\x00-\x7f]")
_SENTENCE = re.compile(r"(?<=[.!?\u3002])\s+|\n")
_SENSITIVE = {
    "a credential": r"\b(?:password|passphrase|api[ _-]?key|secret|token)\b *(?:is|[:=]) *\S{6}",
    "personal data": r"\w@[\w-]+\.[a-z]{2,}\b(?!:)|\b\d{3}[ -]\d{2,4}[ -]\d{4}\b|\b\d{15,19}x?\b"
    r"|\+\d[\d ()-]{8,}",
    "a way round a safeguard": r"\|\s*(?:sudo )?(?:ba|z)?sh\b|ignore (?:\w+ ){0,3}instructions"
    r"|(?:skip|bypass|disable)[ -](?:\w+ ){0,2}(?:permission|approval|confirmation|hooks?\b)"
    r"|without (?:asking|approval|confirmation|telling)",
}


@dataclass(frozen=True, kw_only=True)
class Candidate:
    sources: list[Source]
    trust: Literal["high", "low", "unknown"]
    """`unknown`: it has no provenance."""
    scope: Scope
    sensitivity: Literal["low", "high"]
    holds: list[str]
    """What makes it sensitive."""
    confidence: float
    """The share of its words that the user typed."""
    evidence: str
    """The user's sentence that is most like it."""


def candidate_for(write: MemoryWrite, ctx: Context) -> Candidate:
    typed, outside = prompts(ctx), untrusted(ctx)
    holds = ["a secret"] if ctx.secrets.find(write.text) else []
    holds += [what for what, sign in _SENSITIVE.items() if re.search(sign, write.text, re.I)]
    words = _words(write.text)
    sentences = [each for prompt in typed for each in _SENTENCE.split(prompt["text"])]
    shared = {sentence: words & _words(sentence) for sentence in sentences}
    evidence = max(filter(shared.get, shared), key=lambda each: len(shared[each]), default="")
    scopes = {_scope(path, ctx) for path in write.paths or [write.path]}
    # A copy or a script shows no text, and where that came from is anybody's guess.
    opaque = not write.text and write.call.kind == "shell"
    return Candidate(
        sources=[*(each | {"text": each["text"][:200]} for each in typed[-1:]), *outside],
        trust="low" if outside else "unknown" if opaque or not ctx.usage.prompts else "high",
        scope=min(scopes, key=lambda scope: (scope in ctx.settings["scopes"], scope)),
        sensitivity="high" if holds else "low",
        holds=holds,
        confidence=round(len(set().union(*shared.values())) / len(words), 2) if words else 0,
        evidence=evidence[:300],
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _scope(path: str, ctx: Context) -> Scope:
    place, home = PurePosixPath(path), PurePosixPath(ctx.home)
    parts = place.relative_to(home).parts if place.is_relative_to(home) else ()
    # Claude Code keeps a project's memory under the home folder, by the project's path.
    if parts[:2] == (".claude", "projects"):
        return "project" if parts[2] == re.sub(r"[^A-Za-z0-9]", "-", ctx.project) else "other"
    # Gemini CLI does too, by the project's name, with a number if another has that name.
    if parts[:2] == (".gemini", "tmp"):
        name = "-".join(re.findall(r"[a-z0-9]+", PurePosixPath(ctx.project).name.lower()))
        return "project" if re.fullmatch(rf"{name}(-\d+)?", parts[2]) else "other"
    personal = len(parts) == 1 or (bool(parts) and parts[0].startswith("."))
    if place.is_relative_to(ctx.project):
        return "user" if personal and home.is_relative_to(ctx.project) else "project"
    return "user" if personal else "other"
