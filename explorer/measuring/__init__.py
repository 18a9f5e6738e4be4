"""Times from real devices: taking them, here or elsewhere, and fitting the model to them."""
