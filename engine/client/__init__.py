"""The Python client. `tidegate.engine` exports its public names."""
