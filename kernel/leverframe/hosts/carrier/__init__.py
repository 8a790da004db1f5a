"""What the hosts that load JavaScript share: the entry file, and both ends of the link."""
