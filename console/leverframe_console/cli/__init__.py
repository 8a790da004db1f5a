"""The `leverframe` command."""

import importlib
import os
import sys
from collections.abc import Sequence

from leverframe.client.files import in_words
from leverframe.client.home import Home
from leverframe.core.errors import LeverframeError
from leverframe_console.cli.output import complain
from leverframe_console.cli.parser import parse

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    # Only the chosen command's module is imported, which keeps the others' libraries out.
    module, _, function = arguments.handler.partition(".")
    handler = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    status: int | None = 0
    try:
        status = handler(Home.find(), arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (LeverframeError, OSError) as error:
        complain(in_words(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0
