"""The configuration file: Kueue's sections, and ours under `tidegate:`."""
