"""What crosses Redis: commands, events, the records and views that readers see, and the forms of `submit`."""
