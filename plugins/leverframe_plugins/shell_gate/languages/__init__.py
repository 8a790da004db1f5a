"""What inline code and queries do."""
