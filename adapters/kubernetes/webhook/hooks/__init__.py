"""The entries of the two webhook configurations, with the CEL that says when each applies."""
