"""The kernel as a library: from an event through its phases to a committed decision."""
