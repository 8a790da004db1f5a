"""OpenCode, as the command line sees it."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path

from leverframe.client.files import write_atomically
from leverframe.core.errors import LeverframeError
from leverframe.hosts.carrier.connector import FILE_NAME, CarriedConnector
from leverframe.hosts.opencode.events import PROFILE


class OpenCodeConnector(CarriedConnector):
    name = "opencode"
    title = PROFILE.title
    loading = ("debug", "skill")
    usual_cause = "Run that with --print-logs to see why."
    refusal = """\
    const refuse = async () => {
      if (process.argv.includes("run")) console.error(reason);
      const body = { message: reason, variant: "error", duration: 30000 };
      // After OpenCode's own toast, which gives no reason.
      setTimeout(() => host.client.tui.showToast({ body }).catch(() => {}), 1000).unref();
      throw new Error(reason);
    };
    return { "chat.message": refuse, "tool.execute.before": refuse };"""

    def entry_path(self) -> Path:
        folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(os.path.abspath(folder), "opencode/plugins", FILE_NAME)

    def obstacles(self) -> Iterator[str]:
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true", "yes", "on", "y"):
            yield "With OPENCODE_PURE set, OpenCode loads no plugins. Unset it."

    def starting(self, program: str, entry: Path, arguments: list[str], scratch: Path) -> list[str]:
        """The user's own variables stay as they are: they may hold keys, and lists add up."""
        options = itertools.takewhile("--".__ne__, arguments)
        if any(word in ("--pure", "--pure=true") for word in options):
            raise LeverframeError("With --pure, OpenCode loads no plugins. Leave it out.")
        # It finds this one anyway, and would load it again under another spelling of its URL.
        if entry == self.entry_path():
            return [program, *arguments]
        settings = json.dumps({"plugin": [entry.as_uri()]})
        if not os.environ.get("OPENCODE_CONFIG_CONTENT"):
            return ["env", f"OPENCODE_CONFIG_CONTENT={settings}", program, *arguments]
        if os.environ.get("OPENCODE_CONFIG"):
            raise LeverframeError(
                "`run` adds its plugin through OPENCODE_CONFIG or OPENCODE_CONFIG_CONTENT, and "
                "both are set. Unset one, or use `leverframe connect opencode`."
            )
        write_atomically(path := scratch / "opencode.json", settings.encode())
        return ["env", f"OPENCODE_CONFIG={path}", program, *arguments]
