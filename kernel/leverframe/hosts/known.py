"""The hosts that Leverframe can supervise, by the name that the command line uses."""

from collections.abc import Mapping

from leverframe.hosts.adapter import Adapter
from leverframe.hosts.claude.adapter import ClaudeCode
from leverframe.hosts.claude.connector import ClaudeConnector
from leverframe.hosts.codex.adapter import Codex
from leverframe.hosts.codex.connector import CodexConnector
from leverframe.hosts.connector import Connector
from leverframe.hosts.gemini.adapter import Gemini
from leverframe.hosts.gemini.connector import GeminiConnector
from leverframe.hosts.opencode.adapter import OpenCode
from leverframe.hosts.opencode.connector import OpenCodeConnector
from leverframe.hosts.pi.adapter import Pi
from leverframe.hosts.pi.connector import PiConnector
from leverframe.hosts.python.adapter import PythonAgents

ADAPTERS: Mapping[str, Adapter] = {
    "claude": ClaudeCode(),
    "codex": Codex(),
    "gemini": Gemini(),
    "pi": Pi(),
    "opencode": OpenCode(),
    "python": PythonAgents(),
}
CONNECTORS: Mapping[str, Connector] = {
    "claude": ClaudeConnector(),
    "codex": CodexConnector(),
    "gemini": GeminiConnector(),
    "pi": PiConnector(),
    "opencode": OpenCodeConnector(),
}
