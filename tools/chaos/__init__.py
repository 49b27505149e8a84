"""Real processes under load, killed and frozen at random, and audited from outside. See docs/fault-testing.md."""
