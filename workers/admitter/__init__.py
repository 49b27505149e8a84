"""The admitter's process: its loop, its metrics and its probes."""
