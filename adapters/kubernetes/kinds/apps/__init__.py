"""Deployments and StatefulSets, which are queued through their Pods."""
