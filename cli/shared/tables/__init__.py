"""How objects, workloads and nodes read in `get` and `inspect`."""
