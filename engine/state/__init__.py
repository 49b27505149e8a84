"""The state as data: queues, their lines and quota, and the workloads. The fold changes it."""
