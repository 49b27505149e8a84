"""What would let a workload start. Nothing is suggested that has not been tried on a copy of the state."""
