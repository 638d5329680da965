"""The patches of the master daemon, through which every job and return passes."""
