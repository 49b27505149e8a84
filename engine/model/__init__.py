"""What users write: quantities, Kueue's kinds, pods and the configuration, each with its validation."""
