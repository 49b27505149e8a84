"""The ways in which a workload comes to exist, and the limit on them."""
