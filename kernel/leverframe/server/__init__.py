"""The kernel as a process: its two doors, and the parent that keeps it running."""
