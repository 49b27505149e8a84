"""The fold of the log, indexed so that a decision costs what has changed and not what is waiting."""
