"""Device selectors, which are CEL. Only `selectors.py` is imported by the adapter: the rest runs in a child process."""
