"""Confining a process with what the Linux kernel offers to any user. Standard library only.

Landlock limits files, seccomp limits sockets and programs, and a mount namespace covers what
neither can: a private folder inside a permitted one, and the modes and owners of files.
"""

from leverframe.sandbox.enforce import enforce, has_stand_ins, why_unenforced
from leverframe.sandbox.plan import Plan, within

__all__ = ["Plan", "enforce", "has_stand_ins", "why_unenforced", "within"]
