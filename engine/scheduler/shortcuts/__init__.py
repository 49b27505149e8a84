"""All that only saves time. `State.shortcuts` turns it off, and a property test holds that no decision then changes."""
