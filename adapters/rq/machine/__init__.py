"""A worker that is a node: what its machine has, how its GPUs are handed out, and its heartbeat."""
