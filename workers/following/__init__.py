"""Following the log in a process that only reads: the state, and the latest events of each workload."""
