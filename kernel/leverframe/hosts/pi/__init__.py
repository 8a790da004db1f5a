"""Pi, which loads our extension."""
