"""Tells an agent when it has gone on too long, or is going round in circles."""
