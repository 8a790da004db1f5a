"""What the hosts that load JavaScript share: the entry file, the link, and both ends of its wire."""
