"""What each command does: ask the operator what it must, then tell the kernel."""
