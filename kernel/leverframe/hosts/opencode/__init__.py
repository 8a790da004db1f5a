"""OpenCode, which loads our plugin."""
