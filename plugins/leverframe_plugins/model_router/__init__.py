"""Chooses the model that a session uses."""
