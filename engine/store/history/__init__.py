"""The past: snapshots as files, archives, retention, and readers that fold the log."""
