"""Objects that a job's operator makes, which run on that job's quota, and objects that only claim to be such."""
