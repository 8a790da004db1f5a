"""Codex CLI: its command hooks, its tools and its review of hooks."""
