"""The runners that look after a master: `status`, `refresh` and `migrate`."""
