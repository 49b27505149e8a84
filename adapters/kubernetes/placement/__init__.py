"""Nodes and their load go to the engine, and pods go to the places that it has chosen."""
