"""Reaching Redis: connections, key names, leases and script calls."""
