"""The switch, against an imitation of Kueue on a control plane of its own."""
