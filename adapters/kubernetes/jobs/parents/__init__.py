"""Jobs that come after others, by `tidegate/after` and `tidegate/after-any`, and those that they wait for."""
