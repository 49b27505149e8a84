"""The leader's side: reading the inboxes, committing batches, and keeping Redis bounded."""
