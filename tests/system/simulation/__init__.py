"""The real admitter, store and adapters in virtual time, under seeded faults. See docs/fault-testing.md."""
