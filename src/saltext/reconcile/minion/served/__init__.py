"""The files that the master serves, as Salt's loader finds them on a minion."""
