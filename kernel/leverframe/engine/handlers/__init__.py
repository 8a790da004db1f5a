"""Running Claude Code's hook handlers on any host's events."""
