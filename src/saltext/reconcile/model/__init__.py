"""The values that every other layer shares. It imports no Salt."""
