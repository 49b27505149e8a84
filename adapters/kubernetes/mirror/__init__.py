"""What is written back to the cluster for others to read: Workload objects and the status of queues."""
