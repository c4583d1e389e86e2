"""One documented function for each command."""
