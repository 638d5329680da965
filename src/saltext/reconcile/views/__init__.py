"""Documents as people and their tools read them."""
