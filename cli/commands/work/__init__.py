"""Submitting work, and following it to its end."""
