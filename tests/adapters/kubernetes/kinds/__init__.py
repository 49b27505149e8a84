"""A package, so that the installation in conftest.py ends with this folder."""
