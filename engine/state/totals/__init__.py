"""Counts for metrics and usage reports. No decision depends on them."""
