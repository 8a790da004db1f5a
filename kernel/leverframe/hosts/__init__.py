"""Adapters between agent hosts and the kernel. They translate, and hold no policy."""
