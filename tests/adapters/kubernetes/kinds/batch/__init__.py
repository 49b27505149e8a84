"""How batch Jobs end, and the jobs that a preemption lets finish."""
