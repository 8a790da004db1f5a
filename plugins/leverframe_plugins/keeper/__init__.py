"""Keeps what an agent must know in front of it."""
