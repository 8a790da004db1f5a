"""Gemini CLI: its command hooks and its tools."""
