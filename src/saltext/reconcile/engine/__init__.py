"""The engine process and its duties."""
