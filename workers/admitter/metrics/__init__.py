"""What the admitter tells Prometheus: Kueue's metrics from the folded state, and Tidegate's own."""
