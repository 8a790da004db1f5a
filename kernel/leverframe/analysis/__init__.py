"""What can be learnt from the journal."""
