"""Checking, backing up and restoring an instance."""
