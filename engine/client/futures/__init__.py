"""Function calls on workers, behind the interface of `concurrent.futures`."""
