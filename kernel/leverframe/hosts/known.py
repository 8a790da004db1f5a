"""The hosts that Leverframe can supervise, by the name that the command line uses."""

from collections.abc import Mapping

from leverframe.hosts.adapter import Adapter
from leverframe.hosts.claude.adapter import ClaudeCode
from leverframe.hosts.claude.connector import ClaudeConnector
from leverframe.hosts.connector import Connector
from leverframe.hosts.python.adapter import PythonAgents

ADAPTERS: Mapping[str, Adapter] = {"claude": ClaudeCode(), "python": PythonAgents()}
CONNECTORS: Mapping[str, Connector] = {"claude": ClaudeConnector()}
