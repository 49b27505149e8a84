"""What runs in `tidegate worker`: one process that takes RQ's jobs, with a thread and a keeper for each attempt."""
