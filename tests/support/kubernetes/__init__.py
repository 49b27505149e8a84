"""Tenants, objects and stand-ins on the shared control plane."""
