"""From what the engine says and what the cluster has, to the next step for one workload."""
