"""Runs admitted commands and functions on RQ workers, for people with no cluster."""
