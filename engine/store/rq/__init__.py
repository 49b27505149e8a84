"""What the RQ executor keeps in Redis: its runs and their output."""
