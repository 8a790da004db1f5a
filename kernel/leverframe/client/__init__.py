"""Reaching a kernel from another process, with the standard library alone."""
