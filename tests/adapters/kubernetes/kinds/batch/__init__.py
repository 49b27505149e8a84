"""The kinds that need more than a description. Each test plays the operator."""
