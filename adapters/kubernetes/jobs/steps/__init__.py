"""The parts of a job's life from which `next_step` chooses. Nothing here waits or writes."""
