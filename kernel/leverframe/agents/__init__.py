"""Supervision for Python agents: a loop of your own, pydantic-ai, LangChain or OpenAI's SDK.

supervisor = agents.attach()
with supervisor.session() as session:
    for result in session.run_tools([agents.Call("bash", {"command": "ls"})], [bash]):
        print(result.text)
"""

from leverframe.agents.calls import Call, Check, Result
from leverframe.agents.errors import AbortedError, RefusedError, ToolError
from leverframe.agents.session import AsyncSession
from leverframe.agents.supervisor import Supervisor, attach, in_process
from leverframe.agents.sync import Session
from leverframe.agents.turns import Ask, Request, Summary, Tokens
from leverframe.core.errors import LeverframeError
from leverframe.hosts.python.tools import Tool

__all__ = [
    "AbortedError",
    "Ask",
    "AsyncSession",
    "Call",
    "Check",
    "LeverframeError",
    "RefusedError",
    "Request",
    "Result",
    "Session",
    "Summary",
    "Supervisor",
    "Tokens",
    "Tool",
    "ToolError",
    "attach",
    "in_process",
]
