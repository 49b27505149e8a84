"""Commands that change nothing: listings, explanations and reports."""
