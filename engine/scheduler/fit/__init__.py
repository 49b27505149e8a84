"""What a workload asks of its queue, and which flavors it gets."""
