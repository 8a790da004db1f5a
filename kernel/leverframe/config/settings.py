"""What `config.toml` can say."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from leverframe.config.document import Table

DEFAULT_FORCED_TURNS = 8


class ApprovalSettings(Table):
    hold_s: float = Field(default=300, gt=0, le=840)
    """How long a call waits for the console. The limit keeps it below the hosts' timeouts."""


class BreakerSettings(Table):
    threshold: int = Field(default=5, ge=1)
    wait_s: float = Field(default=10, gt=0)
    max_wait_s: float = Field(default=300, gt=0)


class JournalSettings(Table):
    keep_days: float = Field(default=30, gt=0)
    max_mb: float = Field(default=1024, ge=1)


class OtelSettings(Table):
    endpoint: str = ""
    """A collector's OTLP/HTTP address. With none, nothing is exported."""
    headers: dict[str, str] = {}
    content: bool = False
    """Whether commands, prompts, arguments and reasons leave too."""
    timeout_s: float = Field(default=10, gt=0, le=600)

    @field_validator("endpoint")
    @classmethod
    def _is_address(cls, endpoint: str) -> str:
        address = urlsplit(endpoint)
        if endpoint and not (address.scheme in ("http", "https") and address.hostname):
            raise ValueError('Write an address such as "http://localhost:4318"')
        return endpoint

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        """The SDK would quote a value that it cannot send, and values are keys."""
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise ValueError(
                    f"Write `{name}` in ASCII, on one line and with no space around it"
                )
        return headers


class WorkerSettings(Table):
    memory_mb: int = Field(default=512, ge=128)
    """For each worker of an installed plugin."""
    program_memory_mb: int = Field(default=2048, ge=128)
    """In its place for a plugin that starts programs, and for all of them together."""
    threads: int = Field(default=512, ge=16)
    """The processes and threads of a worker and of all that it started."""
    data_mb: int = Field(default=1024, ge=1)
    """For a plugin's data folder, and for any one file that it writes."""


class ConsoleSettings(Table):
    theme: str = "dark"
    keys: dict[str, str] = {}
    """Keys by command id, such as `"sessions.pause" = "P"`. The console checks the names."""


class Settings(Table):
    trusted_plugins: list[str] = []
    """Folders of the user's own plugins. They run inside the kernel, unconfined."""
    notify_command: str = ""
    """A shell command that runs when a call starts to wait for the operator."""
    approvals: ApprovalSettings = ApprovalSettings()
    breakers: BreakerSettings = BreakerSettings()
    journal: JournalSettings = JournalSettings()
    otel: OtelSettings = OtelSettings()
    workers: WorkerSettings = WorkerSettings()
    console: ConsoleSettings = ConsoleSettings()
    plugins: dict[str, dict[str, Any]] = {}
    """Each plugin's own settings, which its manifest describes."""
