"""The commands that open the console."""
