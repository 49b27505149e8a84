"""Custom resources whose pod templates have to be worked out, and which take a start in fields of their own."""
