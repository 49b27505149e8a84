"""Changing queues and other objects."""
