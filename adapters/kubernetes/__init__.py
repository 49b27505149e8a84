"""Queues Kubernetes jobs: tells the engine what the cluster holds, and starts and stops what the engine decides."""
