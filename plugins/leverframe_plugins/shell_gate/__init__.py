"""Turns a tool call into effects on resolved targets, and judges the effects."""
