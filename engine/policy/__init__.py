"""The admission rules, one to a module. Nothing here does I/O or reads a clock."""
