"""Dynamic resource allocation: what the devices that pods claim are charged, and whether pods keep to that."""
