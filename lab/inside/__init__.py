"""Scripts that run as processes of their own, under the Salt being tried. They import nothing from the lab."""
