"""Applies events to the state, and keeps every index right, so that a decision costs only what has changed."""
