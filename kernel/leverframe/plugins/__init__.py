"""What a plugin declares. Nothing here runs its code."""
