"""Python agents as a host. An attached agent imports all of this but the adapter."""
