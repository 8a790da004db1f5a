"""Finding the standing instructions in a prompt, and again in a summary."""

import re

MAX_LENGTH = 300
_MAX_PROMPT = 20_000
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n")
# Chinese has no spaces, so each of its characters stands alone.
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")
_BINDING = re.compile(
    r"(?:^\W*|[,;:]\s*|\b(?:and|but|please|you|we|should)\s+)"
    r"(?:never|always|only|avoid|do not|don['\u2019]t|make sure|under no circumstances)\b"
    r"(?! (?:know|think|understand|see|mind|worry)\b)"
    r"|\bmust(?:n['\u2019]t)?\b|不要|不得|不能|不许|禁止|必须|务必|始终|只能",
    re.IGNORECASE,
)


def constraints_in(prompt: str) -> list[str]:
    """Questions, quotations and code are no instructions."""
    sentences = map(str.strip, _SENTENCE_END.split(_PASTED.sub("\n", prompt[:_MAX_PROMPT])))
    return [
        sentence.lstrip("-* ")
        for sentence in sentences
        if len(sentence) <= MAX_LENGTH
        and not sentence.endswith(("?", "\uff1f"))
        and _BINDING.search(sentence)
    ]


def survives(constraint: str, summary: str) -> bool:
    """Word for word, since a paraphrase can turn the meaning round."""
    return _words(constraint) in _words(summary)


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
