"""The patches that correct what Salt's commands print and how they exit."""
