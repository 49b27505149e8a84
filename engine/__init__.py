"""The queue engine: its model, pure core, Redis store and client."""
