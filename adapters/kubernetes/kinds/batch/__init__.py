"""The batch/v1 Job."""
