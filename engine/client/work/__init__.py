"""Making, checking, sending and ending workloads."""
