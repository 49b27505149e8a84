"""The Kubernetes client: requests, caches, patches and work queues. It knows no kind of job."""
