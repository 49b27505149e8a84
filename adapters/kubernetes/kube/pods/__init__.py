"""The pods that run under an admission, and what they use."""
