"""Finding, listing and waiting for workloads and objects."""
