"""One module for each framework. Only those modules import it."""
