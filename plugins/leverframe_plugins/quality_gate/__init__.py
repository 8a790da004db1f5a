"""Lets an agent finish only when what it changed is tested."""
