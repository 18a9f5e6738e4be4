"""A tile or a config that the user gives: its text, its legality, and the space of them."""
