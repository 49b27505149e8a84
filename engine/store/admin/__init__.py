"""What administrators run: backup, verification and health checks."""
