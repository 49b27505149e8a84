"""Decides which waiting workloads start, and who must stop for them. Nothing here does I/O or reads a clock."""
