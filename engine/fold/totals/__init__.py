"""What the fold adds up for reports and metrics. No decision depends on it."""
