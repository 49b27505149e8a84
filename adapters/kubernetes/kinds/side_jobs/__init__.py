"""Jobs that KubeRay makes beside a cluster, and that the start of their workload cannot reach."""
