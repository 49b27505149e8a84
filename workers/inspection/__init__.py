"""`top` and `doctor`, which look once at the store and the cluster."""
