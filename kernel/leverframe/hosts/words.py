"""What an agent is told, where its host takes only text."""

from collections.abc import Iterator

from leverframe.core.events import Compaction
from leverframe.core.ruling import Ruling


def context_of(ruling: Ruling) -> list[str]:
    return [*ruling.context, *resources(ruling)]


def summary_guidance(ruling: Ruling) -> str:
    """For the model that writes a compaction's summary."""
    lines = [ruling.patched.guidance] if isinstance(ruling.patched, Compaction) else []
    text = "\n".join([*lines, *pins(ruling)])
    return f"[Leverframe] {text}" if text else ""


def pins(ruling: Ruling) -> list[str]:
    return [f"Keep this in the summary: {pin.text}" for pin in ruling.offers if pin.kind == "pin"]


def in_place_of_a_result(text: str, outcome: str) -> str:
    """For a host that can change a result only by calling it blocked."""
    return (
        f"[Leverframe] The tool did run, and {outcome}. Leverframe changed its result, which is "
        f"the only reason that it is marked as blocked or as an error. The result:\n{text}"
    )


def resources(ruling: Ruling) -> Iterator[str]:
    """A hook cannot register files or skills with its host, so the model is told of them."""
    for offer in ruling.offers:
        if offer.kind == "context_file":
            content = offer.details.get("content") or "Read it before you start."
            yield f"[Leverframe] The context file {offer.text}:\n{content}"
        elif offer.kind == "skill":
            about = f"{offer.name}: {offer.details.get('description', '')}".removesuffix(": ")
            yield f"[Leverframe] When this skill applies, read {offer.text} and follow it. {about}"
