"""Pods that take more than their job holds: they outlast it, do not end, or want more devices."""
