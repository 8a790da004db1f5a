"""Running recorded events through the chain again, outside the kernel, for what-if and import."""
