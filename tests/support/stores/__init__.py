"""Real stores, and instances on them."""
