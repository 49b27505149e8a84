"""Which cluster to talk to, and as whom."""
