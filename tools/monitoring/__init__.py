"""A real Prometheus, and the monitoring files that are generated."""
