"""Custom resources that are queued through a description of their fields, with no code of their own."""
