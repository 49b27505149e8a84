"""Applying, stopping and deleting objects."""
