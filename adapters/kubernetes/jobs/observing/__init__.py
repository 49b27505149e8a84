"""What is known about one workload, from the engine, the cluster and whoever ran it before."""
