"""The kinds that users write, and the one door through which a manifest becomes one."""
