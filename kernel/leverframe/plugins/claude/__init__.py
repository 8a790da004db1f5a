"""Claude Code's plugins and hook settings, read as Leverframe plugins."""
