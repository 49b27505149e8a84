"""The visibility API, an extension of the API server: pending workloads, and `explain` and `history` for tenants."""
