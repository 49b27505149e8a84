"""A package, so that its tests share one installation and one scheduler."""
