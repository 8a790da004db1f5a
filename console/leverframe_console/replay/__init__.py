"""A past session in the console's panels. It reads the journal, and runs nothing."""
