"""Answers drawn from the state and the log. All are pure, and ask the real core instead of repeating its rules."""
