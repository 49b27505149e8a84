"""Writes the Helm chart in deploy/ from the objects that `tidegate manifests` prints. `make deploy` runs it."""
