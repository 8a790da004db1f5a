"""Policy written in TOML."""
