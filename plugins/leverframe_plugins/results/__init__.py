"""Keeps a huge result from filling the context."""
