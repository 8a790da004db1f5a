"""Decides which writes to an agent's long-term memory need a person."""
