"""Independent checks of a log. They work on plain JSON and import nothing of the engine."""
