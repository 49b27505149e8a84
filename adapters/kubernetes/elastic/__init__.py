"""Jobs whose number of pods can change as they run. The pods are gated, and released as far as the quota reaches."""
