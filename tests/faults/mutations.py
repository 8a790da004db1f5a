"""Sound JSON or TOML values with a few parts replaced. They reach deeper than random ones do."""

import copy

from hypothesis import strategies as st

GONE = object()
ODD = (
    *(GONE, None, True, False, 0, -1, 0.5, 2**63, 10**400, 1e308, -1e308),
    *("", " ", "\0", "\ud83d", "a\nb", "\x1b[2J[/red]{0}%s", "日本😀", "~nobody", "/\0", "/\ud83d"),
    *("../..", "/", "/dev/null", "/" + "a" * 5000, "http://[", "(", "*", "0001-01-01T00:00:00"),
    *([], [None], [[]], [""], [{}], ["a", 1], {}, {"": None}, {"type": "text"}, {"\ud83d": {}}),
)


def places(value, at=()):
    """The path to each part of a value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*at, key)
            yield from places(value[key], (*at, key))


def replaced(value, at, part):
    inner = value = copy.deepcopy(value)
    for key in at[:-1]:
        inner = inner[key]
    if part is GONE:
        del inner[at[-1]]
    else:
        inner[at[-1]] = copy.deepcopy(part)
    return value


@st.composite
def mutated(draw, value, odd=ODD, spare=lambda at: False):
    for _ in range(draw(st.integers(1, 3))):
        if open_places := [at for at in places(value) if not spare(at)]:
            value = replaced(value, draw(st.sampled_from(open_places)), draw(st.sampled_from(odd)))
    return value


@st.composite
def spliced(draw, sound, pieces):
    """Text or bytes with a few stretches cut out, repeated, or replaced by one of `pieces`."""
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(sound)))
        end = start + draw(st.sampled_from([0, 0, 1, 2, 8, 40]))
        new = draw(st.sampled_from([sound[:0], sound[start:end] * 2]) | pieces)
        sound = sound[:start] + new + sound[end:]
    return sound
