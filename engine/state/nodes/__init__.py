"""Nodes, the domains that they form, and the room that is free in those."""
