"""A real control plane on loopback, with Tidegate installed on it."""
