"""Executors: each turns admissions into running work and reports back."""
