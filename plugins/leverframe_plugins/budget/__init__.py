"""Holds a session to a sum of money."""
