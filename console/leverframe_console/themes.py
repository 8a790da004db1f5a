"""The console's own themes, and the colours that any theme gives to text."""

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    name="dark",
    primary="#7aa7f8",
    secondary="#c39bf5",
    accent="#5fd0dc",
    success="#7fcf8f",
    warning="#f0c068",
    error="#f7788a",
    foreground="#d8dee9",
    background="#12151c",
    surface="#1a1f29",
    panel="#232a38",
)
LIGHT = Theme(
    name="light",
    primary="#1d5bc8",
    secondary="#7c3fc2",
    accent="#08707e",
    success="#19722f",
    warning="#8f5b00",
    error="#c4202f",
    foreground="#1f2530",
    background="#fcfcfa",
    surface="#f3f4f5",
    panel="#e3e7ed",
    dark=False,
)


_palettes: dict[str, TerminalTheme] = {}


def palette(theme: Theme) -> TerminalTheme:
    """Red is the theme's error colour, green its success, and so on."""
    if theme.name not in _palettes:
        colours = theme.to_color_system().generate()
        roles = ["error", "success", "warning", "primary", "secondary", "accent"]
        if theme not in (DARK, LIGHT):
            # Other themes' colours are made for fills. These variants can be read as text.
            roles = [f"text-{role}" for role in roles]
        normal = [Color.parse(colours[role]).rgb for role in ("background", *roles, "foreground")]
        _palettes[theme.name] = TerminalTheme(normal[0], normal[-1], normal)
    return _palettes[theme.name]
