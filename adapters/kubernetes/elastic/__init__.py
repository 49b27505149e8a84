"""Jobs that change size while they run. Their pods are gated, and released as far as their quota reaches."""
