"""Commands played through the core, with no store."""
