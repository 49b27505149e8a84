"""Everything that `tidegate manifests` prints. deploy/ is written from here too, so there is one source."""
