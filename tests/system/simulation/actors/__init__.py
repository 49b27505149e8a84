"""What stands in for clusters, nodes and workers."""
