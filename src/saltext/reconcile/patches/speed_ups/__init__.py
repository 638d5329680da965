"""The patches that spare Salt some of its own work, and change no result. They hold for the releases in the table."""
