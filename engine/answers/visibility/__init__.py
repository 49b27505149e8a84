"""What those who may see only a queue, or only their own namespace, are told."""
