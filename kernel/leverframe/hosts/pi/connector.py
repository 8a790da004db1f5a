"""Pi, as the command line sees it."""

import os
from pathlib import Path

from leverframe.hosts.carrier.connector import FILE_NAME, CarriedConnector
from leverframe.hosts.pi.events import PROFILE


class PiConnector(CarriedConnector):
    name = "pi"
    title = PROFILE.title
    loading = ("--offline", "--list-models")
    usual_cause = "It may be switched off in `pi config`."
    refusal = """\
    host.on("tool_call", () => ({ block: true, reason }));
    host.on("input", (_, ctx) => {
      if (ctx.hasUI) ctx.ui.notify(reason, "error");
      else console.error(reason);
      if (!ctx.hasUI) process.exitCode = 1;
      return { action: "handled" };
    });"""

    def entry_path(self) -> Path:
        folder = os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
        return Path(os.path.abspath(os.path.expanduser(folder)), "extensions", FILE_NAME)

    def starting(self, program: str, entry: Path, arguments: list[str], scratch: Path) -> list[str]:
        return [program, "--extension", str(entry), *arguments]
